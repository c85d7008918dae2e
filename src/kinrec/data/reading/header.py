"""Finding where a table starts among its first rows, and whether that row names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from kinrec.data.reading.kinds import EVENTS, Reading, simplified
from kinrec.data.reading.table import NoRowsError, numbered
from kinrec.data.words import counted, quoted
from kinrec.errors import KinrecError

HEAD_ROWS = 200
"""How many rows are looked at to tell the separator and the header."""

Row = Sequence[str]

_PLAIN_ENDINGS = ("user", "customer", "item", "sku", "id", "name", "email", "address", "no", "number", "code")
"""Other names of columns, such as `book` and `reader`, may as well be the first id of a list."""


@dataclass(frozen=True)
class Start:
    row: int
    """The first row of data."""
    columns: list[str]
    headed: bool


def find_start(rows: Sequence[Row], name: str, reading: Reading) -> Start:
    """Return where the data start in `rows`, whose cells are stripped, and what the columns are called."""
    used = [at for at, row in enumerate(rows) if any(row)]
    if not used:
        raise NoRowsError(f"{name}: the file is empty.")
    header = reading.options.header
    first: int | None
    if len(reading.kind.needed) == 1 and max(map(filled, rows)) == 1:
        first, header = _list_start({at: "".join(rows[at]) for at in used}, name, reading)
    elif (header is not False or reading.inherited) and (
        first := _named_row(rows, used, reading)
    ) is not None:
        header = True
    else:
        first = next((at for at in used if filled(rows[at]) > 1), used[0])
        if header is None:
            header = _looks_like_header(rows[first], [rows[at] for at in used if at > first], name, reading)
    if above := used[: used.index(first)]:
        title = quoted(next(filter(None, rows[above[0]])))
        reading.notes.append(f"{name}: skipped {counted(len(above), 'line')} above the table, from {title}.")
    if header:
        return Start(first + 1, _distinct(rows[first]), headed=True)
    return Start(first, numbered(usual_width(rows[first:])), headed=False)


def filled(row: Row) -> int:
    return sum(map(bool, row))


def usual_width(rows: Sequence[Row]) -> int:
    return Counter(len(row) for row in rows if any(row)).most_common(1)[0][0]


def _list_start(lines: dict[int, str], name: str, reading: Reading) -> tuple[int, bool]:
    """Return the first row of one column, and whether it is a header. In doubt, a line is an id."""
    named = [at for at, line in lines.items() if reading.is_header([line])]
    plain = [at for at in named if simplified(lines[at]).endswith(_PLAIN_ENDINGS)]
    headed = bool(plain) and _only_titles_above(lines, plain[0])
    first = plain[0] if headed else min(lines)
    if headed:
        reading.notes.append(f"{name}: took {quoted(lines[first])} as the header.")
    if kept := [at for at in named if not headed or at > first]:
        reading.notes.append(
            f"{name}: took {quoted(lines[kept[0]])} as an id. If it is a header, remove it and any title."
        )
    return first, headed


def _only_titles_above(lines: dict[int, str], header: int) -> bool:
    """Ids may hold spaces too, so a title must be marked as one or be unlike the ids below."""
    above = [line for at, line in lines.items() if at < header and not re.match(r"sep=.?$|#+(\s|$)", line)]
    below = [line for at, line in lines.items() if at > header]
    wordy = re.compile(r"\s|^#").search
    # `Ana Smith`, `user` and `ben` may be three people.
    could_be_id = lines[header].isalpha() and not simplified(lines[header]).endswith("id")
    coded = bool(below) and all(re.search(r"[\d@]", line) for line in below)
    stands_out = not could_be_id or coded or header - 1 not in lines
    return not above or (stands_out and all(map(wordy, above)) and not any(map(wordy, below)))


def _named_row(rows: Sequence[Row], used: list[int], reading: Reading) -> int | None:
    """Return the row that names the needed columns, unless what stands above it is data and no title."""
    named = [at for at in used if reading.is_header(rows[at])]
    if not named:
        return None
    best = max(named, key=lambda at: len(reading.roles_in(rows[at])))
    width = filled(rows[best])
    as_wide = [row for row in rows[:best] if filled(row) >= width]
    below = {row[0] for row in rows[best + 1 :] if row}
    if set(reading.kind.needed) <= set(map(simplified, rows[best])) and len(as_wide) <= 1:
        return best
    ids_below = {cell for row in rows[best + 1 :] if row != rows[best] for cell in row}
    if any(cell[-1:].isdigit() and cell in ids_below for cell in rows[best]):
        return None  # user1,user2 are people here
    if any(row[0] in below - {""} or re.fullmatch(r"\S*\d\S*", row[0]) for row in as_wide):
        return None
    # Export details come as `key,value` lines, which are as wide as the narrowest tables.
    allowed = 1 if width > 2 else 8 if len(reading.roles_in(rows[best])) > 1 else 0
    return best if len(as_wide) <= allowed else None


def _looks_like_header(first: Row, below: Sequence[Row], name: str, reading: Reading) -> bool:
    columns = [(cell, [row[at] for row in below if row[at:] and row[at]]) for at, cell in enumerate(first)]
    if any(_is_number(cell) for cell in first):
        return False
    if all(re.fullmatch(r"(column|col|field|unnamed)\d+", simplified(cell)) for cell in first):
        return True
    given = [reading.named(role) for role in reading.kind.needed]
    if not reading.inherited and any(column and not column.isdigit() for column in given):
        return True
    if any(cell and rest and all(map(_is_number, rest)) for cell, rest in columns):
        return True
    if any(cell in rest for cell in first for _, rest in columns):
        return False
    if reading.roles_in(first):
        return True
    if any(re.search(r"\d", cell) for cell in first):
        return False
    fix = "If it does, name them with --user-col and --item-col; if not, give --no-header."
    if reading.kind is not EVENTS:
        fix = f"Start the file with the header {','.join(reading.kind.positions)}."
    raise KinrecError(
        f"{name}: cannot tell whether the row {quoted(','.join(first))} names the columns. {fix}"
    )


def _is_number(cell: str) -> bool:
    """Dates count as numbers."""
    return bool(re.fullmatch(r"[-+]?\d[\d.,:/ TZeE+-]*", cell))


def _distinct(names: Row) -> list[str]:
    """A column with no name goes by its number; a repeated name is padded, and so stays the same name."""
    distinct: list[str] = []
    for number, name in zip(numbered(len(names)), names, strict=True):
        name = name or number
        while name in distinct:
            name += "_"
        distinct.append(name)
    return distinct
