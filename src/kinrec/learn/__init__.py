"""PyTorch parts shared by the trained models."""
