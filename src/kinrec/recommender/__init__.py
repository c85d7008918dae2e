"""The only code that turns indices into the ids of the user."""
