"""The parts of a test set on which models are also scored apart."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

import polars as pl

from kinrec.data.dataset import Dataset

RARE = 5
"""The most test events that a rare item has, as in the HeroGRAPH paper."""


class SliceScores(NamedTuple):
    """The same lists, judged on the slice's targets alone."""

    domain: str | None
    name: str
    users: int
    targets: int
    metrics: dict[str, float]


def slices(targets: pl.DataFrame, train: Dataset, test_items: pl.Series) -> dict[str, pl.Series]:
    """Say which of `targets` (`user`, `item`, `domain`) are in each slice.

    `test_items` holds the item of every test event, in the same indices.
    """
    common = test_items.value_counts().filter(pl.col("count") > RARE)["item"]
    members = {"rare-items": ~targets["item"].is_in(common.implode())}
    if train.domains:
        domain = train.item_details["domain"].gather(train.events["item"])
        visited = train.events.select("user", domain=domain, visited=True).unique()
        joined = targets.join(visited, on=["user", "domain"], how="left", maintain_order="left")
        members["new-to-domain"] = joined["visited"].is_null() & joined["domain"].is_not_null()
    return members


def summary(scores: Iterable[SliceScores], domain: str | None) -> dict[str, dict[str, Any]]:
    """Return one domain's slices by name. Over several folds, counts are sums and metrics are means."""
    by_name: dict[str, list[SliceScores]] = {}
    for fold in scores:
        if fold.domain == domain:
            by_name.setdefault(fold.name, []).append(fold)
    return {
        name: {
            "users": sum(fold.users for fold in folds),
            "targets": sum(fold.targets for fold in folds),
            "metrics": {metric: fmean(fold.metrics[metric] for fold in folds) for metric in folds[0].metrics},
        }
        for name, folds in by_name.items()
    }
