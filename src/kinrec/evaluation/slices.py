"""The parts of a test set on which models are also scored apart."""

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset

RARE = 5
"""The most test events that a rare item has, as in the HeroGRAPH paper."""

_ACTIVITY = {
    "activity-1-4": (1, 4),
    "activity-5-19": (5, 19),
    "activity-20-99": (20, 99),
    "activity-100+": (100, np.inf),
}
DOMAIN_PREFIX = "domain:"

LABELS = {
    "new-users": "New users",
    **{name: f"Users with {name.removeprefix('activity-').replace('-', '–')} items" for name in _ACTIVITY},
    "new-to-domain": "Users new to the domain",
    "rare-items": "Rare items",
    "new-items": "New items",
}


def slices(targets: pl.DataFrame, train: Dataset, test_items: pl.Series) -> dict[str, pl.Series]:
    """Say which of `targets` (`user`, `item`, perhaps `domain`) are in each slice that has any.

    `test_items` holds the item of every test event, in the same indices. New users are in their slice alone.
    """
    common = test_items.value_counts().filter(pl.col("count") > RARE)["item"]
    members = {"rare-items": ~targets["item"].is_in(common.implode())}
    if train.domains and "domain" in targets.columns:
        domain = train.item_details["domain"].gather(train.events["item"])
        visited = train.events.select("user", domain=domain, visited=True).unique()
        joined = targets.join(visited, on=["user", "domain"], how="left", maintain_order="left")
        members["new-to-domain"] = joined["visited"].is_null() & joined["domain"].is_not_null()
    known = targets["user"] < train.n_users
    activity = pl.Series(np.diff(train.seen.indptr).take(targets["user"].to_numpy(), mode="clip"))
    members |= {name: activity.is_between(*bounds) for name, bounds in _ACTIVITY.items()}
    members["new-items"] = targets["item"] >= train.n_items
    members = {name: member & known for name, member in members.items()} | {"new-users": ~known}
    return {name: member for name, member in members.items() if member.any()}
