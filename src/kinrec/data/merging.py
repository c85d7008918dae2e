"""A data set with more events, friends or catalogue rows, or with fewer users."""

from dataclasses import replace

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.reading.related import distinct_links
from kinrec.data.reading.sources import stacked
from kinrec.errors import KinrecError

NO_DOMAIN = "unknown"


def with_events(data: Dataset, export: Dataset) -> Dataset:
    """Add the events of `export` that `data` lacks. One that both hold takes the export's other values.

    An event that the export repeats n times is held n times afterwards, unless it already was more often.
    """
    new, users, items = data.aligned(export)
    identity = _identity([name for name in new.columns if data.has(name)])
    if "domain" in new.columns:
        # The reader's stand-in for an empty cell must not move an item out of the domain that it has here.
        new = new.with_columns(pl.col("domain").replace(NO_DOMAIN, None))
    both = pl.concat([data.events, new], how="diagonal").with_row_index("row")
    held, new = both[: len(data.events)], both[len(data.events) :]
    rivals = held.join(new, ["user", "item"], "semi", maintain_order="left")
    ours, theirs = (_numbered(events.select("row", *identity)) for events in (rivals, new))
    twins = theirs.join(ours, ours.columns[1:], nulls_equal=True, suffix="_held").select("row", "row_held")
    restated = new.join(twins, "row").drop("row", "user", "item").rename({"row_held": "row"})
    events = pl.concat([held.update(restated, on="row"), new.join(twins, "row", "anti")])
    if "rating" in new.columns:
        events = _latest_ratings_last(events, new, twins)
    events = events.sort(name for name in ("time", "row") if name in events.columns).drop("row")
    if "domain" in events.columns and events["domain"].has_nulls():
        latest = pl.col("domain").drop_nulls().last().over("item")
        events = events.with_columns(pl.coalesce("domain", latest, pl.lit(NO_DOMAIN)))
    merged = replace(data, events=events, users=users, items=items)
    if items.scoped and data.catalog is not None:
        # A row goes to the domain that first has its id, and not also to a namesake that comes later.
        return replace(merged, catalog=_with_domains(_with_domains(data.catalog, data), merged))
    return merged


def with_friends(data: Dataset, friends: pl.DataFrame) -> Dataset:
    if data.friends is not None:
        friends = distinct_links(stacked([data.friends, friends]))
    return replace(data, friends=friends)


def with_catalog(data: Dataset, rows: pl.DataFrame) -> Dataset:
    """Replace the rows with the same ids. Other rows stay, and so do the columns that `rows` lacks."""
    if (held := data.catalog) is None:
        return replace(data, catalog=rows)
    # `Brand` beside `brand` would leave `where` reading the old values.
    respelt = {name.casefold(): name for name in rows.columns if name not in held.columns}
    lacking = [name for name in held.columns if name not in rows.columns and name.casefold() in respelt]
    rows = rows.rename({respelt[name.casefold()]: name for name in lacking})
    key = ["item"]
    if data.items.scoped:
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


def _latest_ratings_last(events: pl.DataFrame, new: pl.DataFrame, twins: pl.DataFrame) -> pl.DataFrame:
    """Where times do not decide, let the export's last rating stand, even if it was held from before."""
    same = [name for name in ("user", "item", "time") if name in new.columns]
    said = new.drop_nulls("rating").unique(same, keep="last").join(twins, "row")
    rivals = events.join(said, same, "semi", nulls_equal=True).drop_nulls("rating")
    standing = rivals.group_by(same).agg(standing=pl.col("rating").sort_by("row").last())
    overruled = said.join(standing, same, nulls_equal=True).filter(pl.col("rating") != pl.col("standing"))
    return events.with_columns(pl.col("row").replace(overruled["row_held"], overruled["row"]))


def _numbered(keys: pl.DataFrame) -> pl.DataFrame:
    """Add `repeat`: how many earlier rows are the same but for `row`."""
    same = keys.columns[1:]
    # Counting within groups is slow, and nearly every row is the first of its kind.
    first = keys.select(pl.struct(same).is_first_distinct()).to_series()
    later = keys.filter(~first).with_columns(repeat=pl.int_range(pl.len()).over(same) + 1)
    return pl.concat([keys.filter(first).with_columns(repeat=pl.lit(0, pl.Int64)), later])


def _with_domains(catalog: pl.DataFrame, data: Dataset) -> pl.DataFrame:
    """Give each row that names no domain the one where its id has events, if there is one yet."""
    homes = pl.DataFrame({"item": data.items.text, "domain": data.item_details["domain"]})
    homes = homes.unique("item", keep="first")
    domain = catalog.select("item").join(homes, "item", "left", maintain_order="left")["domain"]
    if "domain" in catalog.columns:
        domain = catalog["domain"].fill_null(domain)
    return catalog.with_columns(domain=domain).unique(["item", "domain"], keep="last", maintain_order=True)
