"""The baselines that give everyone the same list."""

from typing import Annotated, Self

import numpy as np
import polars as pl
from pydantic import Field

from kinrec.data.dataset import Dataset
from kinrec.models.base import Model, Run
from kinrec.models.ranges import Around
from kinrec.progress import log
from kinrec.scoring.fixed import FixedScorer

_DAY = 86_400e6


class Popular(Model):
    """Ranks items by how many different users like them."""

    name = "popular"

    def fit(self, data: Dataset, run: Run) -> FixedScorer:
        return FixedScorer(data, data.popularity.astype(np.float32))


class Trending(Model):
    """Popularity in which a liking fades with its age."""

    name = "trending"

    half_life: Annotated[float | None, Around(20)] = Field(
        default=None,
        gt=0,
        description="Days in which a liking loses half its weight; by default a tenth of the mean age.",
    )

    def resolved(self, data: Dataset, run: Run) -> Self:
        ages = _likings(data)["age"].to_numpy()
        # Clipped, so that a stray date in the far past does not set the pace.
        typical = np.minimum(ages, np.quantile(ages, 0.99, method="lower")).mean()
        return self.filled(half_life=float(f"{typical / 10:.3g}") or 1.0)

    def fit(self, data: Dataset, run: Run) -> FixedScorer:
        assert self.half_life is not None
        if not data.has("time"):
            log.info("The events have no times, so 'trending' ranks as 'popular' does.")
        likings = _likings(data)
        weights = 0.5 ** (likings["age"].to_numpy() / self.half_life)
        return FixedScorer(
            data, np.bincount(likings["item"].to_numpy(), weights, data.n_items).astype(np.float32)
        )


def _likings(data: Dataset) -> pl.DataFrame:
    """Return each liking's item and its age in days."""
    if not data.has("time") or data.liked_events["time"].is_null().all():
        return pl.DataFrame({"item": data.liked.indices, "age": 0.0})
    latest = data.liked_events.drop_nulls("time").unique(["user", "item"], keep="last", maintain_order=True)
    time = pl.col("time").dt.epoch("us")
    # Now is nearly the last time, so that a stray date in the far future does not make all else old.
    now = time.quantile(0.999, "lower")
    return latest.select("item", age=(now - time).clip(lower_bound=0) / _DAY)
