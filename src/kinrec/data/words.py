"""Values and counts as messages spell them."""

from typing import SupportsInt

import polars as pl


def quoted(value: object, longest: int = 60) -> str:
    text = str(value)
    return f"'{text}'" if len(text) <= longest else f"'{text[:longest]}...'"


def examples(values: pl.Series, most: int = 3) -> str:
    return ", ".join(map(quoted, values.head(most))) + (", ..." if len(values) > most else "")


def counted(count: SupportsInt, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"
