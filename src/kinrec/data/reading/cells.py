"""Reading a column as ids, numbers or yes and no. A cell that is neither that nor empty is refused."""

import polars as pl

from kinrec.data.reading.table import Table
from kinrec.data.words import quoted

_ABSENT = r"(?i)^(|-|na|n/a|#n/a|nan|nat|null|none|\\N|(0000-00-00|0001-01-01)([ T]00:00:00Z?)?)$"
_GONE = "outofstock soldout notinstock unavailable notavailable nolongeravailable discontinued"
_YES, _NO = "true t yes y 1 1.0 instock available", f"false f no n 0 0.0 {_GONE}"
_PADDING = r"^(https?://schema\.org/|temporarily|currently)|[ _]"
_GROUPED = {
    "point": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$",
    "comma": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$",
}


def text(table: Table, column: str) -> pl.Series:
    """Return a column as text without the spaces around it; null where nothing is left."""
    values = table.frame[column]
    if values.dtype.is_nested():
        raise table.error(f"the column {quoted(column)} holds lists or records. Give one value a row.")
    if values.dtype == pl.Object:
        values = pl.Series(column, [None if value is None else str(value) for value in values], pl.String)
    try:
        values = values.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise table.error(f"the column {quoted(column)} holds {values.dtype}, which is not text.") from None
    # Few columns need stripping, and looking takes a fraction of the time that a stripped copy does.
    padded = pl.first().str.strip_chars().str.len_bytes() < pl.first().str.len_bytes()
    if values.to_frame().lazy().select(padded.any()).collect(engine="streaming").item():
        values = values.str.strip_chars()
    empty = values.str.len_bytes() == 0
    return values.set(empty, None) if empty.any() else values


def ids(table: Table, column: str) -> pl.Series:
    """Return a column as integers if it holds them, else as text with accents in their composed form."""
    values = table.frame[column]
    if values.dtype.is_integer():
        return values
    if values.dtype.is_float():
        # pandas turns integers into floats as soon as one is missing.
        values = values.fill_nan(None)
        exact = 2**24 if values.dtype == pl.Float32 else 2**53
        table.refuse(
            column, values.abs() >= exact, "is too large for a float to hold an id. Load ids as text."
        )
        if (values == values.floor()).all():
            return values.cast(pl.Int64)
        return values.cast(pl.String).str.strip_suffix(".0")
    values = text(table, column)
    plain = values.str.len_bytes().sum() == values.str.len_chars().sum()
    return values if plain else values.str.normalize("NFC")


def labels(table: Table, column: str) -> pl.Series:
    """Return a column of ids as text, whatever its type."""
    return ids(table, column).cast(pl.String)


def stated(table: Table, column: str) -> pl.Series:
    """Return a column as text, with null for the usual ways of saying that there is no value."""
    values = text(table, column)
    return values.set(values.str.contains(_ABSENT).fill_null(False), None)


def numbers(table: Table, column: str, decimal: str | None, fix: str) -> pl.Series:
    values = table.frame[column]
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        parsed = values.cast(pl.Float64)
    else:
        parsed = (values if values.dtype == pl.String else text(table, column)).cast(pl.Float64, strict=False)
        if parsed.null_count() > values.null_count() or decimal == "comma":
            values = stated(table, column)
            parsed = _with_point(table, values, decimal).cast(pl.Float64, strict=False)
            table.refuse(column, parsed.is_null() & values.is_not_null(), f"is not a number. {fix}")
    table.refuse(column, parsed.is_infinite(), f"is not a finite number. {fix}")
    return parsed.fill_nan(None)


def flags(table: Table, column: str) -> pl.Series:
    """Return a column of yes and no. A count of stock is yes above zero."""
    values, parsed = _yes_or_no(table, column)
    parsed = parsed.fill_null(values.cast(pl.Float64, strict=False) > 0)
    table.refuse(
        column, parsed.is_null() & values.is_not_null(), "is neither yes nor no. Write true or false."
    )
    return parsed


def plain_flags(table: Table, column: str) -> pl.Series | None:
    """Return a column of yes and no if it holds nothing else, or speaks of stock. `preorder` is null."""
    if table.frame[column].dtype.is_nested():
        return None
    values, parsed = _yes_or_no(table, column)
    of_stock = values.is_in(["instock", *_GONE.split()]).any()
    return parsed if of_stock or 0 < parsed.count() == values.count() else None


def _yes_or_no(table: Table, column: str) -> tuple[pl.Series, pl.Series]:
    """Return the cells that state something, and the meaning of those that say yes or no."""
    values = stated(table, column).str.to_lowercase().str.replace_all(_PADDING, "")
    values = values.str.replace_all("([a-z])-", "$1")  # a minus sign stays
    words = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
    return values, values.replace_strict(words, default=None, return_dtype=pl.Boolean)


def _with_point(table: Table, values: pl.Series, decimal: str | None) -> pl.Series:
    """Respell numbers with a decimal point and no marks between thousands."""
    if decimal is None:
        commas = values.str.contains(",", literal=True)
        if not commas.any():
            return values
        decimal = "comma" if (commas & ~values.str.contains(_GROUPED["point"])).any() else "point"
        if decimal == "point" and not values.str.contains(r"\.|,.*,").any():
            table.refuse(
                values.name, commas, "can be read two ways. Give --decimal comma or --decimal point."
            )
    bare = values.str.replace_all("," if decimal == "point" else ".", "", literal=True)
    values = bare.zip_with(values.str.contains(_GROUPED[decimal]), values)
    return values if decimal == "point" else values.str.replace(",", ".", literal=True)
