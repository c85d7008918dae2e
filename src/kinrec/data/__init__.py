"""Tables in, `Dataset` out."""
