"""The facts about a data set that `inspect` and `fit` show."""

import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.output import printable


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
            f"Times from {events['time'].min():%Y-%m-%d %X} to {events['time'].max():%Y-%m-%d %X} UTC."
        )  # type: ignore[str-bytes-safe]
    if data.has("rating") and events["rating"].count():
        lines.append(_ratings(events["rating"], data.options.min_rating))
    if data.has("event"):
        lines.append(f"Event types: {_tally(events['event'])}.")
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


def _ratings(ratings: pl.Series, least: float | None) -> str:
    line = f"Ratings from {ratings.to_numpy(writable=False)[ratings.arg_min()]:g} to {ratings[ratings.arg_max() or 0]:g}"
    if below := (ratings <= 0).sum():
        line += f"; {counted(int(below), 'row')} rated at or below zero (not a liking)"
    if least is not None:
        line += f"; {counted(int((ratings < least).sum()), 'row')} under --min-rating {least:g}"
    return line + "."


def _tally(values: pl.Series, most: int = 10) -> str:
    counts = values.drop_nulls().alias("name").value_counts().sort("count", "name", descending=[True, False])
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.head(most).iter_rows())
    return listed + (f" and {len(counts) - most:,} more" if len(counts) > most else "")
