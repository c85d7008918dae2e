"""The tables that go with the events: friends and the catalogue."""

from typing import Any, SupportsInt

import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import SCOPE, Ids
from kinrec.data.reading import cells
from kinrec.data.reading.columns import choose_columns
from kinrec.data.reading.kinds import Reading, simplified
from kinrec.data.reading.rows import data_rows
from kinrec.data.reading.sources import stacked, tables
from kinrec.data.reading.table import Table
from kinrec.data.reading.times import read_times
from kinrec.data.words import counted, examples, quoted
from kinrec.errors import KinrecError


def read_friends(source: Any, data: Dataset, reading: Reading) -> pl.DataFrame:
    """Return distinct links, each with the earliest of its times if it has any."""
    rows = _stack([_friend_rows(table, reading) for table, _ in tables(source, reading)], reading)
    others = rows.filter(pl.col("user") != pl.col("friend"))
    links = distinct_links(others)
    ends = pl.concat([links["user"], links["friend"]]).unique(maintain_order=True)
    strangers = ends.filter(data.users.locate(ends) < 0)
    _tell(
        reading,
        (len(others) - len(links), "repeated row", " left out"),
        (len(rows) - len(others), "self-link", " left out"),
        (len(strangers), "friend", f" matching no user ({examples(strangers)})"),
    )
    if reading.options.mutual:
        links = distinct_links(pl.concat([links, links.with_columns(user="friend", friend="user")]))
    return links


def read_catalog(source: Any, data: Dataset, reading: Reading, *, whole: bool = True) -> pl.DataFrame:
    """Return a row an item; of several, the last. Only a `whole` catalogue should list every item."""
    rows = _stack(
        [_catalog_rows(table, domain, reading) for table, domain in tables(source, reading)], reading
    )
    by_domain = data.items.scoped and "domain" in rows.columns
    catalog = rows.unique(["domain", "item"] if by_domain else "item", keep="last", maintain_order=True)
    listed = catalog["domain"] + SCOPE + catalog["item"] if by_domain else catalog["item"]
    used = data.items.keys if by_domain else data.items.text
    if len(unclear := listed.filter(listed.is_in(used.filter(used.is_duplicated()).implode()))):
        raise KinrecError(
            f"The catalogue lists {examples(unclear)}, which several domains have. Give it a domain column."
        )
    unlisted = data.items.text.filter(Ids(listed).locate(used) < 0)
    _tell(
        reading,
        (len(rows) - len(catalog), "earlier row", " left out for an item listed again"),
        (len(unlisted) if whole else 0, "item", f" with events but not listed ({examples(unlisted)})"),
        ((~listed.is_in(used.implode())).sum(), "listed item", " with no events"),
    )
    return catalog


def _friend_rows(table: Table, reading: Reading) -> pl.DataFrame:
    columns = choose_columns(table, reading)
    table, ids = data_rows(table, columns, reading)
    rows = pl.DataFrame(ids).cast(pl.String)
    if "time" in columns:
        rows = rows.with_columns(time=read_times(table, columns["time"], reading).dt.cast_time_unit("us"))
    return rows


def distinct_links(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by("user", "friend", maintain_order=True).min()


def _catalog_rows(table: Table, domain: str | None, reading: Reading) -> pl.DataFrame:
    columns = choose_columns(table, reading)
    table, ids = data_rows(table, columns, reading)
    values = {"item": ids["item"].cast(pl.String)}
    readers = {"title": cells.text, "available": cells.flags, "domain": cells.labels}
    values |= {role: read(table, columns[role]) for role, read in readers.items() if role in columns}
    if "available" not in values:
        values |= _availability(table, reading)
    for column in table.frame.columns:
        if column not in columns.values() and column not in values:
            is_text = table.frame[column].dtype in (pl.String, pl.Object)
            other = cells.text(table, column) if is_text else table.frame[column]
            if other.count() or not column.isdecimal():
                values[f"column_{column}" if column.isdecimal() else column] = other
    rows = pl.DataFrame(values)
    return rows if domain is None else rows.with_columns(domain=pl.lit(domain))


def _availability(table: Table, reading: Reading) -> dict[str, pl.Series]:
    """A feed's `Availability` may as well hold dates or regions, so it counts only if it says yes or no."""
    for column in (column for column in table.frame.columns if simplified(column) == "availability"):
        if (flags := cells.plain_flags(table, column)) is not None:
            reading.notes.append(f"{table.name}: {quoted(column)} says which items are available.")
            if len(others := cells.stated(table, column).filter(flags.is_null()).drop_nulls()):
                words = examples(others.unique(maintain_order=True))
                reading.notes.append(
                    f"{table.name}: these say neither yes nor no, so stay on offer: {words}."
                )
            return {"available": flags}
        reading.notes.append(
            f"{table.name}: {quoted(column)} is not all yes or no, so it takes no item off offer. "
            "For that, add a column 'available'."
        )
    return {}


def _stack(frames: list[pl.DataFrame], reading: Reading) -> pl.DataFrame:
    if not frames:
        raise KinrecError(f"The {reading.kind.name} list is empty. Give a path or a table.")
    return stacked(frames)


def _tell(reading: Reading, *findings: tuple[SupportsInt, str, str]) -> None:
    if told := [counted(count, noun) + rest for count, noun, rest in findings if count]:
        reading.notes.append(f"{reading.kind.name.capitalize()}: {'; '.join(told)}.")
