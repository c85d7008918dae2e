"""`auto` and `tune`, which choose by evaluating."""
