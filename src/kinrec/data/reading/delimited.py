"""Text with a row a line: CSV and its relatives, and adjacency lists."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from threading import RLock

import polars as pl

from kinrec.data.reading.header import HEAD_ROWS, Row, Start, find_start, usual_width
from kinrec.data.reading.kinds import Reading
from kinrec.data.reading.rows import TOTAL
from kinrec.data.reading.table import Table, numbered
from kinrec.data.words import counted
from kinrec.errors import KinrecError

_SEPARATORS = ("::", "\t", ",", ";", "|")
_UNIT = "\x1f"
"""Stands in for a separator of several bytes, which the parsers do not take."""
_HEAD_BYTES = 1 << 18
_BATCH_ROWS = 100_000
_LONGEST_CELL = 1 << 26
_LIMIT_LOCK = RLock()


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell. It holds for the whole process, so it is put back."""
    with _LIMIT_LOCK:
        before = csv.field_size_limit(max(_LONGEST_CELL, csv.field_size_limit()))
        try:
            yield
        finally:
            csv.field_size_limit(before)


@dataclass(frozen=True)
class _Text:
    """UTF-8 with \\n line ends, and how its fields are marked."""

    data: bytes
    name: str
    separator: str
    quotes: bool = True

    @classmethod
    def split_by(cls, data: bytes, name: str, separator: str) -> "_Text":
        if len(separator.encode()) > 1:
            return cls(data.replace(separator.encode(), _UNIT.encode()), name, _UNIT, quotes=False)
        if separator == " ":
            data = re.sub(rb" +(?=\n|\Z)", b"", data)
        return cls(data, name, separator)

    def records(self, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the line that it starts on."""
        reader = csv.reader(
            io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="\n"),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        line = 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise _QuoteError(
                f"{self.name}: line {line} has a quote that does not close its field ({error}). "
                'Put the whole field in quotes, and write a quote inside it as "".'
            ) from None

    def head(self) -> list[Row]:
        rows: list[Row] = []
        with suppress(_QuoteError):
            for _, row in islice(self.records(strict=False), HEAD_ROWS):
                if row and "\n" in row[-1].strip() and self.data.endswith(row[-1].encode()):
                    break  # A quote that never closes has taken in all the rest.
                rows.append([cell.strip() for cell in row])
        return rows

    @_long_cells()
    def line_of(self, record: int) -> int:
        return next(islice(self.records(strict=False), record, None))[0]


class _QuoteError(KinrecError):
    pass


@_long_cells()
def read_delimited(data: bytes, name: str, reading: Reading) -> Table:
    """Read UTF-8 text with \\n line ends. Every cell comes back as text."""
    head = data[: data.find(b"\n", _HEAD_BYTES) + 1 or None]
    separator = _separator(head, name, reading)
    if separator is None:
        return _lines(data, name, reading)
    text = _Text.split_by(data, name, separator)
    if lists := _adjacency(text, reading):
        return lists
    rows = text.head()
    if not any(map(any, rows)) and data.strip(b' \t\n,;"'):
        rows = replace(text, quotes=False).head()
    start = find_start(rows, name, reading)
    try:
        frame = _parse_quickly(text, start, rows)
        frame = _parse_carefully(text, start) if frame is None else frame
        if separator not in ",;" and _holds_whole_rows(frame, text):
            raise _QuoteError
    except _QuoteError:
        if separator in ",;":
            raise
        # Many programs that write tabs or bars quote nothing, so a title may well start with a quote.
        text = replace(text, quotes=False)
        frame = _parse_carefully(text, start)
    return Table(frame, name, start.headed, lambda row: f"line {text.line_of(start.row + row)}")


def _holds_whole_rows(frame: pl.DataFrame, text: _Text) -> bool:
    """Tell whether two stray quotes have made one field of the rows between them."""
    if b'"' not in text.data:
        return False
    separators = pl.all().str.count_matches(text.separator, literal=True)
    swallowed = pl.all().str.contains("\n", literal=True) & (separators >= frame.width - 1)
    return any(frame.select(swallowed.any()).row(0))


def _separator(head: bytes, name: str, reading: Reading) -> str | None:
    """Return the separator that gives a known header, or else rows of one width; None for a single column."""
    given = reading.options.separator
    if given and (not reading.inherited or given.encode() in head):
        return given

    def merit(separator: str) -> tuple[bool, float, bool, int]:
        rows = [row for row in _Text.split_by(head, name, separator).head() if any(row)]
        if not rows:
            return False, 0, False, 0
        width = usual_width(rows)
        headed = any(len(row) > 1 and reading.is_header(row) for row in rows)
        even = sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0
        return headed, round(even, 1), even > 0 and separator in ("::", "\t"), width * (even > 0)

    merits = {separator: merit(separator) for separator in _SEPARATORS if separator.encode() in head}
    best = max(merits, key=merits.__getitem__, default=",")
    headed, even, *_ = merits.get(best, (False, 0))
    if headed or (even and not reading.kind.is_list):
        return best
    if even == 1:
        raise KinrecError(
            f"{name}: cannot tell which column holds the ids. Call it '{reading.kind.needed[0]}' in a "
            "header; if each whole line is an id, put it in quotes."
        )
    if len(reading.kind.needed) == 1:
        return None
    return " " if b" " in head and best.encode() not in head.partition(b"\n")[0] else best


def _lines(data: bytes, name: str, reading: Reading) -> Table:
    """Read one id a line, under a header or not. A line that is all in quotes loses them."""
    lines = pl.Series("1", data.decode().split("\n")).str.strip_chars()
    inner = lines.str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
    frame = inner.fill_null(lines).to_frame()
    top = int((lines != "").arg_max() or 0)
    start = top + find_start(frame.slice(top, HEAD_ROWS).rows(), name, reading).row
    table = Table(frame.slice(start), name, False, lambda row: f"line {start + row + 1}")
    return table.filter(lines.slice(start) != "")


def _adjacency(text: _Text, reading: Reading) -> Table | None:
    """Read lines of a user and then all of their items, if that is what they are."""
    layout = reading.options.layout
    if layout == "table" or len(reading.kind.needed) < 2:
        return None
    head = [row for row in text.head() if any(row)]
    if layout is None or reading.inherited:
        ids_only = all(
            re.search(r"\d", cell) and not re.search(r"[.:]", cell) for row in head for cell in row
        )
        repeats = len({row[0] for row in head}) < len(head)
        if not (ids_only and (layout or (text.separator == " " and not repeats))):
            return None
    words = pl.Series(text.data.decode().split("\n")).str.extract_all(rf"[^\s\x{ord(text.separator):02x}]+")
    rows = pl.DataFrame({"1": words.list.first(), "2": words.list.slice(1)}).with_row_index("line", 1)
    rows = rows.drop_nulls("1")
    widths = rows["2"].list.len() + 1
    if layout is None:
        if rows["1"].is_duplicated().any() or (widths == 2).all():
            return None
        if widths.n_unique() == 1 and widths[0] <= len(reading.kind.positions):
            raise KinrecError(
                f"{text.name}: each line may be one event, or a user and {widths[0] - 1} items. "
                "Give --layout table or --layout adjacency."
            )
    note = f"{text.name}: read as adjacency lists, a user a line"
    alone = (widths == 1).sum()
    reading.notes.append(
        note + (f"; {counted(alone, 'line')} with nothing after the user." if alone else ".")
    )
    pairs = rows.filter(widths > 1).explode("2")
    frame = pl.DataFrame(dict(zip(reading.kind.needed, (pairs["1"], pairs["2"]), strict=True)))
    return Table(frame, text.name, place=lambda row: f"line {pairs['line'][row]}")


def _parse_quickly(text: _Text, start: Start, head: list[Row]) -> pl.DataFrame | None:
    """Parse with Polars; return None wherever its result could differ from the careful one."""
    has_quotes = text.quotes and b'"' in text.data
    if start.row >= len(head) or (has_quotes and f'{text.separator} "'.encode() in text.data):
        return None
    if text.separator == " " and (b"  " in text.data or b"\n " in text.data):
        return None
    skipped = text.line_of(start.row) - 1
    try:
        frame = pl.read_csv(
            text.data,
            has_header=False,
            skip_lines=skipped,
            separator=text.separator,
            quote_char='"' if has_quotes else None,
            schema=dict.fromkeys(start.columns, pl.String),
        )
    except pl.exceptions.PolarsError:
        return None
    # Polars pads a short row, which then ends in a null. If any row does, count the separators.
    if frame.to_series(-1).has_nulls():
        suspects = frame.filter(frame.to_series(-1).is_null())
        if any(column.count() for column in suspects):
            above = io.BytesIO(text.data)
            separator = text.separator.encode()
            found = text.data.count(separator) - sum(line.count(separator) for line in islice(above, skipped))
            if has_quotes:
                found -= sum(
                    frame.select(pl.all().str.count_matches(text.separator, literal=True).sum()).row(0)
                )
            if found != (frame.width - 1) * (len(frame) - _blank_lines_at_end(text.data)):
                return None
    return frame


def _blank_lines_at_end(data: bytes) -> int:
    tail = data[-1000:]
    return max(len(tail) - len(tail.rstrip(b"\n")) - 1, 0)


def _parse_carefully(text: _Text, start: Start) -> pl.DataFrame:
    """Parse row by row, and name the line of a broken one."""
    schema = dict.fromkeys(start.columns, pl.String)
    rows = _even_rows(text, start)
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        batches.append(pl.DataFrame(batch, schema, orient="row"))
    return pl.concat(batches)


def _even_rows(text: _Text, start: Start) -> Iterator[list[str]]:
    """Yield the rows at the header's width. All of them may end in a separator more or fewer than it does."""
    width = len(start.columns)
    unnamed = numbered(width)
    named = max((at + 1 for at in range(width) if start.columns[at] != unnamed[at]), default=width)
    first: tuple[int, int] | None = None
    for line, row in islice(text.records(), start.row, None):
        if len(row) != width or not first or first[1] != width:
            if len(row) != width and re.search(TOTAL, next(filter(None, row), "")):
                row = row[:1]  # With only its label, it cannot pass for an event.
            elif "".join(row).strip():
                first = first or (line, len(row))
                if len(row) != first[1] or len(row) < named or any(row[width:]):
                    line, found = (line, len(row)) if len(row) != width else first
                    others = "the header" if start.headed else "most lines"
                    raise KinrecError(
                        f"{text.name}: line {line} has {counted(found, 'field')}, {others} {width}. "
                        "Complete or remove the line; a field that holds the separator needs quotes."
                    )
            row = (row + [""] * width)[:width]
        yield row
