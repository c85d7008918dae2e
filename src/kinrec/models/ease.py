"""The baseline that solves one regression an item."""

from typing import Annotated, Self

from pydantic import Field

from kinrec.data.dataset import Dataset
from kinrec.models.base import Model, Run
from kinrec.models.ranges import Around, Between
from kinrec.scoring.ease import EaseScorer


class EASE(Model):
    """Predicts each item from all the others, with a dense matrix of items by items (Steck, WWW 2019)."""

    name = "ease"

    l2: Annotated[float | None, Around(8)] = Field(
        default=None, ge=0.1, description="The penalty on the matrix; by default it grows with popularity."
    )
    l2_power: Annotated[float, Between(0.0, 0.8)] = Field(
        default=0.0, ge=0, le=1, description="An item's penalty follows its popularity to this power."
    )
    most_items: int | None = Field(
        default=None, ge=1, description="Cover only this many of the most popular items; by default, all."
    )

    def resolved(self, data: Dataset, run: Run) -> Self:
        return self.filled(l2=float(f"{45 * (data.liked.nnz / self._items(data)) ** 0.5:.2g}"))

    def memory(self, data: Dataset) -> int:
        # Saving and loading each hold the matrix three times over.
        return 3 * 4 * self._items(data) ** 2 + 50 * data.liked.nnz

    def fit(self, data: Dataset, run: Run) -> EaseScorer:
        assert self.l2 is not None
        return EaseScorer.solved(data, self.l2, self.l2_power, self.most_items)

    def _items(self, data: Dataset) -> int:
        return min(self.most_items or data.n_items, data.n_items)
