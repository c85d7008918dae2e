"""The steps behind `read`: sources become tables, tables get their columns, cells become values."""
