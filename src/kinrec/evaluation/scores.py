"""What scoring one model on one split yields, whatever the task."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import Ids
from kinrec.data.splits import Split
from kinrec.recommender.recommender import Recommender
from kinrec.scoring.metrics import list_metrics

SAMPLES = 3
SAMPLE_LENGTH = 5
_CURVE_POINTS = 24


class Case(NamedTuple):
    """One request whose lists are shown as a sample. Items go by their titles."""

    domain: str | None
    history: list[str]
    wanted: list[str]


class Scores(NamedTuple):
    rows: pl.DataFrame
    """`user`, `domain`, then a column a metric. A reported figure is a column's mean within a domain."""
    overall: dict[str | None, dict[str, float]]
    """The metrics that are not means, such as coverage: by domain, and under None for all together."""
    slices: pl.DataFrame
    """Like `rows`, on each `slice`'s targets alone, with the number of those `targets`."""
    curve: pl.DataFrame
    """`k`, `recall` and `ndcg`."""
    samples: list[list[tuple[str, bool]]]
    """For each of the judge's cases, the first titles listed and whether each was a target."""


class Judge(Protocol):
    """The targets of one split, and the way to score a model on them."""

    split: Split
    target: str | None
    counts: dict[str, int]

    @property
    def cases(self) -> list[Case]: ...

    @staticmethod
    def metrics(ks: Sequence[int]) -> list[str]:
        """Name the metrics that have a value for each row."""

    def score(self, model: Recommender) -> Scores: ...

    def rows(self, model: Recommender, metric: str) -> pl.DataFrame:
        """Return `Scores.rows`, sparing the work that `metric` does not need."""


def spread(listed: pl.DataFrame, train: Dataset, ks: Sequence[int], n_items: int) -> dict[str, float]:
    """Say how many of `n_items` the lists (`item`, `rank`) reach, and how popular their items are."""
    figures = {}
    for k in ks:
        items = listed.filter(pl.col("rank") <= k)["item"].to_numpy()
        known = items[items < train.n_items]
        figures[f"coverage@{k}"] = np.count_nonzero(np.bincount(known)) / max(1, n_items)
        figures[f"popularity@{k}"] = train.popularity[known].sum() / train.n_users / max(1, len(items))
    return {name: float(value) for name, value in figures.items()}


def curve(rows: np.ndarray, ranks: np.ndarray, targets: np.ndarray, longest: int) -> pl.DataFrame:
    """Return `Scores.curve` up to the cut-off `longest`. The other arguments are those of `list_metrics`."""
    points = []
    for k in np.unique(np.geomspace(1, longest, _CURVE_POINTS).round()).astype(int).tolist():
        at_k = list_metrics(rows, ranks, targets, k)
        points.append({"k": k} | {name: at_k[f"{name}@{k}"].mean() for name in ("recall", "ndcg")})
    return pl.DataFrame(points)


def sampled(candidates: np.ndarray) -> np.ndarray:
    """Draw the cases to show. They are drawn before any model is scored, so they flatter none."""
    return np.random.default_rng(0).choice(candidates, min(SAMPLES, len(candidates)), replace=False)


def titles(indices: np.ndarray | pl.Series, items: Ids, train: Dataset) -> list[str]:
    """Name some of `items`, which may be absent from `train`, by their titles or else their ids."""
    chosen = Dataset(pl.DataFrame(), train.users, items.take(np.asarray(indices)), catalog=train.catalog)
    names = chosen.item_details.select(pl.selectors.by_name("title", "item", require_all=False))
    return names.select(pl.coalesce(pl.all().cast(pl.String))).to_series().to_list()
