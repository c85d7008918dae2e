"""The facts about a data set that `inspect` and `fit` show."""

from typing import Any

import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.output import printable
from kinrec.data.words import counted


def describe(data: Dataset) -> list[str]:
    """Return lines of facts, each safe to print on a terminal."""
    events = data.events
    sizes = counted(len(events), "event"), counted(data.n_users, "user"), counted(data.n_items, "item")
    lines = [", ".join(sizes) + "."]
    if data.domains:
        lines.append(
            f"Items in {counted(len(data.domains), 'domain')}: {_tally(data.item_details['domain'])}."
        )
    if data.has("time") and events["time"].count():
        lines.append(
            "Times from {:%Y-%m-%d %H:%M:%S} to {:%Y-%m-%d %H:%M:%S} UTC.".format(*_bounds(events["time"]))
        )
    if data.has("rating") and events["rating"].count():
        lines.append(_ratings(events["rating"], data.options.min_rating))
    if data.has("event"):
        unweighed = "" if data.options.weights else " Without --weights, each is a liking."
        lines.append(f"Event types: {_tally(events['event'])}.{unweighed}")
    if data.has("session"):
        lines.append(f"{counted(events.select('user', 'session').drop_nulls().n_unique(), 'session')}.")
    if data.liked_events is not events:
        pairs = counted(data.seen.nnz - data.liked.nnz, "user-item pair")
        lines.append(f"Seen but not liked: {pairs} of {data.seen.nnz:,}.")
    if data.friends is not None:
        followers = counted(data.links["user"].n_unique(), "user")
        lines.append(f"Friends: {counted(len(data.links), 'link')} between known users, from {followers}.")
    if data.catalog is not None:
        columns = ", ".join(data.catalog.columns)
        lines.append(f"Catalogue: {counted(len(data.catalog), 'item')}, with the columns {columns}.")
    return [printable(line) for line in lines]


def _ratings(ratings: pl.Series, cut: float | None) -> str:
    least, most = _bounds(ratings)
    line = f"Ratings from {least:g} to {most:g}"
    if below := (ratings <= 0).sum():
        line += f"; {counted(below, 'row')} rated at or below zero (not a liking)"
    if cut is not None:
        line += f"; {counted((ratings < cut).sum(), 'row')} under --min-rating {cut:g}"
    return line + "."


def _bounds(values: pl.Series) -> tuple[Any, Any]:
    return values.min(), values.max()


def _tally(values: pl.Series, most: int = 10) -> str:
    counts = values.drop_nulls().alias("name").value_counts().sort("count", "name", descending=[True, False])
    listed = ", ".join(f"{name} ({count:,})" for name, count in counts.head(most).iter_rows())
    return listed + (f" and {len(counts) - most:,} more" if len(counts) > most else "")
