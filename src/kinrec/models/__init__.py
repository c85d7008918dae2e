"""One file or small folder a model: its settings, its network and its fit."""
