"""The HTTP front on a saved model, and the explorer page that it serves."""
