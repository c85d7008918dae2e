"""Protocols that score models on held-out events."""
