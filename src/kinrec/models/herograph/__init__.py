"""HeroGRAPH (Cui et al., ORSUM 2020): one fit that serves every domain."""
