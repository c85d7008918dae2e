"""Which rows of a table of items hold the values that `where` asks for."""

from functools import cache

import numpy as np
import polars as pl

from kinrec.data.ids import as_text
from kinrec.errors import KinrecError, unknown

_TRUTHS = {"yes": "true", "1": "true", "no": "false", "0": "false"}
_CAPITALISED = {"TRUE": "true", "True": "true", "FALSE": "false", "False": "false"}
_DECIMAL_COMMA = r"^(-?\d+),(\d\d?)$"  # before three digits, a comma may mark thousands
_ZEROS_THAT_SAY_NOTHING = r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$|^([\d-]{10})[ T]00:00:00(?:\.0+)?$"


class Matcher:
    """Compares by meaning and not by type, since a CSV file, a command line and a query hold only text."""

    def __init__(self, details: pl.DataFrame) -> None:
        self._details = details
        self._spelt = cache(lambda name: _spelt(details[name]))

    def rows(self, name: str, *values: object) -> np.ndarray:
        """Say which rows hold one of `values` in the column `name`."""
        if name not in self._details.columns:
            raise unknown("catalogue column", name, self._details.columns)
        column = self._details[name]
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            raise KinrecError(
                f"The catalogue column '{name}' holds {column.dtype}; `where` needs text, numbers or dates."
            )
        wanted = pl.Series([as_text(value) for value in values], dtype=pl.String)
        if column.dtype.is_float():
            wanted = _spelt(wanted).cast(column.dtype, strict=False)
        elif column.dtype == pl.Boolean or all(isinstance(value, bool) for value in values):
            column, wanted = (
                side.cast(pl.String).str.to_lowercase().replace(_TRUTHS) for side in (column, wanted)
            )
        elif name in ("item", "domain"):
            column = column.cast(pl.String)
        else:
            column, wanted = self._spelt(name), _spelt(wanted)
        return column.is_in(wanted.implode()).fill_null(False).to_numpy()


def _spelt(values: pl.Series) -> pl.Series:
    """Give 20.00 and 20,00 as 20, and midnight as its date. Leading zeros stay: 007 may be a code."""
    if values.dtype == pl.Datetime:
        values = values.dt.to_string("%F %T%.f")
    text = values.cast(pl.String).str.normalize("NFC").replace(_CAPITALISED)
    return text.str.replace(_DECIMAL_COMMA, "${1}.${2}").str.replace(_ZEROS_THAT_SAY_NOTHING, "${1}${2}${3}")
