"""A data set with more events, friends or catalogue rows, or with fewer users."""

from dataclasses import replace

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset, oldest_first
from kinrec.data.reading.related import distinct_links
from kinrec.data.reading.sources import stacked
from kinrec.errors import KinrecError

_NO_DOMAIN = "unknown"


def with_events(data: Dataset, export: Dataset) -> Dataset:
    """Add the events of `export` that `data` lacks. One that both hold takes the export's other values.

    An event that the export repeats n times is held n times afterwards, unless it already was more often.
    """
    new, users, items = data.aligned(export)
    identity = _identity([name for name in new.columns if data.has(name)])
    if "domain" in new.columns:
        # The reader's stand-in for an empty cell must not move an item out of the domain that it has here.
        new = new.with_columns(pl.col("domain").replace(_NO_DOMAIN, None))
    both = pl.concat([data.events, new], how="diagonal").with_row_index("row")
    held, new = both[: len(data.events)], both[len(data.events) :]
    rivals = held.join(new, ["user", "item"], "semi", maintain_order="left")
    ours, theirs = (_numbered(events.select("row", *identity)) for events in (rivals, new))
    twins = theirs.join(ours, ours.columns[1:], nulls_equal=True, suffix="_held").select("row", "row_held")
    restated = new.join(twins, "row").drop("row", "user", "item").rename({"row_held": "row"})
    events = pl.concat([held.update(restated, on="row"), new.join(twins, "row", "anti")]).sort("row")
    events = oldest_first(events.drop("row"))
    if "domain" in events.columns and events["domain"].has_nulls():
        latest = pl.col("domain").drop_nulls().last().over("item")
        events = events.with_columns(pl.coalesce("domain", latest, pl.lit(_NO_DOMAIN)))
    return replace(data, events=events, users=users, items=items)


def with_friends(data: Dataset, friends: pl.DataFrame) -> Dataset:
    if data.friends is not None:
        friends = distinct_links(stacked([data.friends, friends]))
    return replace(data, friends=friends)


def with_catalog(data: Dataset, rows: pl.DataFrame) -> Dataset:
    """Replace the rows with the same ids. Other rows stay, and so do the columns that `rows` lacks."""
    if (held := data.catalog) is None:
        return replace(data, catalog=rows)
    key = ["item"]
    if data.items.scoped and "domain" in {*held.columns, *rows.columns}:
        key.append("domain")
        held, rows = _with_domains(held, data), _with_domains(rows, data)
    other_columns = held.select(*key, pl.exclude(rows.columns))
    parts = [
        held.join(rows, key, "anti", nulls_equal=True, maintain_order="left"),
        rows.join(other_columns, key, "left", nulls_equal=True, maintain_order="left"),
    ]
    return replace(data, catalog=stacked(parts))


def without_users(data: Dataset, names: list[str]) -> Dataset:
    """Drop the users' events, their links in both directions, and the items that nobody else touched."""
    keep = ~np.isin(data.events["user"].to_numpy(), data.users.find(names))
    if not keep.any():
        raise KinrecError("Forgetting every user would leave no model. Delete the model's file instead.")
    if data.friends is not None:
        theirs = pl.any_horizontal(
            pl.col("user", "friend").is_in(pl.Series(names, dtype=pl.String).implode())
        )
        data = replace(data, friends=data.friends.filter(~theirs))
    return data if keep.all() else data.take(keep)


def _identity(columns: list[str]) -> list[pl.Expr]:
    """Return what makes two events the same. With no time, a rating or a session tells them apart."""
    untimed = pl.col("time").is_null() if "time" in columns else pl.lit(True)
    return [
        *(pl.col(name) for name in columns if name in ("user", "item", "event", "time")),
        *(pl.when(untimed).then(pl.col(name)) for name in columns if name in ("rating", "session")),
    ]


def _numbered(keys: pl.DataFrame) -> pl.DataFrame:
    """Add `repeat`: how many earlier rows are the same but for `row`."""
    same = keys.columns[1:]
    # Counting within groups is slow, and nearly every row is the first of its kind.
    first = keys.select(pl.struct(same).is_first_distinct()).to_series()
    later = keys.filter(~first).with_columns(repeat=pl.int_range(pl.len()).over(same) + 1)
    return pl.concat([keys.filter(first).with_columns(repeat=pl.lit(0, pl.Int64)), later])


def _with_domains(catalog: pl.DataFrame, data: Dataset) -> pl.DataFrame:
    if "domain" in catalog.columns:
        return catalog
    homes = pl.DataFrame({"item": data.items.text, "domain": data.item_details["domain"]})
    return catalog.join(homes.unique("item", keep="first"), "item", "left", maintain_order="left")
