"""The baselines that give everyone the same list."""

from typing import Annotated, Self

from pydantic import Field

from kinrec.data.dataset import Dataset
from kinrec.models.base import Model, Run
from kinrec.models.ranges import Around
from kinrec.progress import log
from kinrec.scoring.fading import usual_half_life
from kinrec.scoring.fixed import FixedScorer


class Popular(Model):
    """Ranks items by how many different users like them."""

    name = "popular"

    def fit(self, data: Dataset, run: Run) -> FixedScorer:
        return FixedScorer.counting(data)


class Trending(Model):
    """Popularity in which a liking fades with its age."""

    name = "trending"

    half_life: Annotated[float | None, Around(20)] = Field(
        default=None,
        gt=0,
        description="Days in which a liking loses half its weight; by default a tenth of the mean age.",
    )

    def resolved(self, data: Dataset, run: Run) -> Self:
        return self.filled(half_life=usual_half_life(data))

    def fit(self, data: Dataset, run: Run) -> FixedScorer:
        assert self.half_life is not None
        if not data.has("time"):
            log.info("The events have no times, so 'trending' ranks as 'popular' does.")
        return FixedScorer.counting(data, self.half_life)
