"""Ranked lists that another system made."""

from dataclasses import replace
from typing import Any

import polars as pl

from kinrec.data.options import ReadOptions
from kinrec.data.reading import cells
from kinrec.data.reading.columns import choose_columns
from kinrec.data.reading.kinds import EVENTS, Kind, Reading
from kinrec.data.reading.rows import data_rows
from kinrec.data.reading.sources import stacked, tables
from kinrec.data.reading.table import Table
from kinrec.errors import KinrecError
from kinrec.progress import log

LISTS = Kind(
    "lists",
    {role: EVENTS.roles[role] for role in ("user", "item", "domain")}
    | {
        "rank": (frozenset({"rank"}), frozenset({"position", "pos", "ranking"})),
        "score": (frozenset({"score"}), frozenset({"prediction", "pred", "relevance", "probability"})),
    },
    needed=("user", "item"),
    # Without a header, a third column could be a rank or a score, and those sort opposite ways.
    positions=("user", "item"),
)


def read_lists(source: Any, options: ReadOptions) -> pl.DataFrame:
    """Return `user`, `item` (as text) and perhaps `domain`, best first. Ties keep the source's order."""
    # Another program wrote this file, so of the events' options only the names of the ids may hold.
    reading = Reading(
        LISTS, replace(ReadOptions(), user_col=options.user_col, item_col=options.item_col), True
    )
    parts = [_rows(table, domain, reading) for table, domain in tables(source, reading)]
    if not parts:
        raise KinrecError("There are no lists to read. Give a path or a table.")
    for note in reading.notes:
        log.info("%s", note)
    return stacked(parts).sort("order", maintain_order=True).drop("order")


def _rows(table: Table, domain: str | None, reading: Reading) -> pl.DataFrame:
    columns = choose_columns(table, reading)
    role = "rank" if "rank" in columns else "score"
    if role not in columns:
        raise table.error("lists need a header that names user, item, and either rank or score.")
    table, ids = data_rows(table, columns, reading)
    values = cells.numbers(table, columns[role], None, f"Give each row a {role}.")
    table.refuse(columns[role], values.is_null(), f"is no {role}. Give each row one.")
    rows = pl.DataFrame(ids).cast(pl.String).with_columns(order=values if role == "rank" else -values)
    if domain is not None:
        return rows.with_columns(domain=pl.lit(domain))
    return rows.with_columns(domain=cells.labels(table, columns["domain"])) if "domain" in columns else rows
