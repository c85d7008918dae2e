"""What a fitted model answers, the shapes that models share, and the one top-k."""
