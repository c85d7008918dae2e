"""Rows as a source holds them, with what it takes to point at one in a message."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from kinrec.data.words import quoted
from kinrec.errors import KinrecError


class NoRowsError(KinrecError):
    """The source is empty or has only a header, which is no fault in a list of ids."""


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    name: str
    """What messages call the source."""
    headed: bool = True
    """False where the columns have no names of their own, and are called "1", "2" and so on."""
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a row of `frame` stands in the source. May be slow: only a refusal calls it."""

    def filter(self, keep: pl.Series) -> Self:
        if keep.all():
            return self
        return replace(
            self, frame=self.frame.filter(keep), place=lambda row: self.place(keep.arg_true()[row])
        )

    def error(self, text: str) -> KinrecError:
        return KinrecError(f"{self.name}: {text}")

    def refuse(self, column: str, wrong: pl.Series, reason: str) -> None:
        """Raise for the first row, if any, where `wrong` holds."""
        if wrong.any():
            row = wrong.arg_true()[0]
            value = self.frame[column][row]
            shown = "an empty cell" if value is None else quoted(value)
            raise self.error(f"{self.place(row)}, column {quoted(column)}: {shown} {reason}")


def numbered(width: int) -> list[str]:
    """Return the names of columns that have none."""
    return [str(number) for number in range(1, width + 1)]
