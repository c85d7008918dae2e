"""SGCF (He et al., WSDM 2023), and the baselines made of its parts."""
