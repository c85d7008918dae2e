"""Leaving out and counting the rows that are not data: empty ones, totals, repeated headers, no id."""

import polars as pl

from kinrec.data.reading import cells
from kinrec.data.reading.kinds import EVENTS, Reading
from kinrec.data.reading.table import NoRowsError, Table
from kinrec.data.words import counted, examples, quoted

TOTAL = r"(?i)^\s*((grand |sub-? ?)?tota+l[es]?|sum|average|summe|gesamt(ergebnis)?|итого|合[计計])"
TOTAL += r"\s*(\(.*\))?:?\s*$"
_SUBTOTAL = ["Subtotal", "SUBTOTAL", "Sub-total", "Sub Total"]


def data_rows(table: Table, columns: dict[str, str], reading: Reading) -> tuple[Table, dict[str, pl.Series]]:
    """Return the rows that hold data, and their ids by role."""
    ids = {role: cells.ids(table, columns[role]) for role in reading.kind.needed}
    lacking = pl.DataFrame(ids).select(pl.any_horizontal(pl.all().is_null())).to_series()
    blank = _blank(table, lacking)
    total = blank & False if reading.kind.is_list else _total(table, ids, lacking, blank)
    header = _repeated_header(table, columns, ids)
    reasons = {
        "with an empty id": lacking & ~blank & ~total,
        "of totals": total,
        "repeating the header": header,
    }
    rows = len(blank) - blank.sum()
    if not rows:
        found = "there is a header but no rows" if table.headed else "there are no rows"
        raise NoRowsError(f"{table.name}: {found}.")
    keep = ~(lacking | total | header)
    if not keep.any():
        empty = [quoted(columns[role]) for role in ids if not ids[role].count()] or ["an id"]
        raise table.error(f"no row is usable: {' and '.join(empty)} is empty in all of them.")
    losses = [f"{counted(mask.sum(), 'row')} {reason}" for reason, mask in reasons.items() if mask.any()]
    if losses or not reading.inherited or reading.kind is not EVENTS:
        left_out = f"; left out {' and '.join(losses)}" if losses else ""
        reading.notes.append(
            f"{table.name}: {counted(rows, 'row')}{left_out}. Columns: {_listed(table, columns)}."
        )
    if keep.all():
        return table, ids
    return table.filter(keep), {role: values.filter(keep) for role, values in ids.items()}


def _listed(table: Table, columns: dict[str, str]) -> str:
    roles = {column: role for role, column in columns.items()}
    taken = [(roles[column], column) for column in table.frame.columns if column in roles]
    if not table.headed:
        return "no header, so by position " + ", ".join(f"{role} ({column})" for role, column in taken)
    listed = ", ".join(role if role == column else f"{role} = {quoted(column)}" for role, column in taken)
    others = pl.Series([column for column in table.frame.columns if column not in roles], dtype=pl.String)
    return f"{listed}; also there: {examples(others, 12)}" if len(others) else listed


def _blank(table: Table, lacking: pl.Series) -> pl.Series:
    """Mark the rows with nothing in them. They are among those `lacking` an id."""
    if not lacking.any():
        return lacking
    has_text = (pl.col(pl.String).str.strip_chars() != "").fill_null(False)
    empty = table.frame.filter(lacking).select(
        ~pl.any_horizontal(has_text, pl.exclude(pl.String).is_not_null())
    )
    return lacking.clone().scatter(lacking.arg_true(), empty.to_series())


def _total(table: Table, ids: dict[str, pl.Series], lacking: pl.Series, blank: pl.Series) -> pl.Series:
    """Mark subtotals, and totals at the foot. A real user or item called Total shows in the rows above."""
    total = _subtotals(table, ids)
    for row in (~blank).arg_true().tail(3).reverse():
        label = [str(cell) for cell in table.frame.row(row) if str(cell or "").strip()][:1]
        if not pl.Series(label, dtype=pl.String).str.contains(TOTAL).any():
            if lacking[row]:
                continue  # a footer under the total
            break
        names = [values for values in ids.values() if any(map(str.isalpha, str(values[row] or "")))]
        if any((values.head(row) == values[row]).any() for values in names):
            break
        total = total.scatter(row, True)
    return total


def _subtotals(table: Table, ids: dict[str, pl.Series]) -> pl.Series:
    """Among the rows, a Total is known by a count, or nothing, in a column whose other ids are words."""
    labels = table.frame.to_series(0)
    if labels.dtype != pl.String:
        return pl.repeat(False, len(labels), eager=True)
    named = labels.is_in(["Total", "TOTAL", *_SUBTOTAL]).fill_null(False)
    if not named.any():
        return named
    sure = labels.is_in(_SUBTOTAL).fill_null(False)
    for values in ids.values():
        is_count = values.cast(pl.Float64, strict=False).is_not_null()
        sure |= named & (values.is_null() | (is_count & (not (is_count & ~named).any())))
    return sure


def _repeated_header(table: Table, columns: dict[str, str], ids: dict[str, pl.Series]) -> pl.Series:
    """Mark the headers of files that were joined end to end."""
    if not table.headed or any(values.dtype != pl.String for values in ids.values()):
        return pl.repeat(False, len(table.frame), eager=True)
    # Each of those files may have brought its byte-order mark.
    repeats = [values.is_in([columns[role], "\ufeff" + columns[role]]) for role, values in ids.items()]
    return pl.select(pl.all_horizontal(repeats).fill_null(False)).to_series()
