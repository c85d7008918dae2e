"""The same scores for everyone."""

from dataclasses import dataclass, replace
from operator import matmul
from typing import Self

import numpy as np

from kinrec.data.dataset import Dataset
from kinrec.scoring.fading import faded_counts
from kinrec.scoring.scorer import NEW, Change, Query, Reason, Scorer
from kinrec.scoring.terms import Product, Terms


@dataclass(frozen=True, eq=False)
class FixedScorer(Scorer):
    kind = "fixed"

    item_scores: np.ndarray
    counted: bool = False
    """The scores are counts of likings, so they can be counted again."""
    half_life: float | None = None
    """In days, where the counts fade."""

    @classmethod
    def counting(cls, data: Dataset, half_life: float | None = None) -> Self:
        counts = data.popularity.astype(np.float32) if half_life is None else faded_counts(data, half_life)
        return cls(data, counts, counted=True, half_life=half_life)

    def scores(self, query: Query) -> np.ndarray:
        return np.tile(self.item_scores.astype(np.float32, copy=False), (len(query), 1))

    def terms(self, query: Query, product: Product = matmul) -> Terms:
        return Terms(len(query), self.item_scores.astype(np.float32, copy=False))

    def knows(self, query: Query) -> np.ndarray:
        return np.ones(len(query), dtype=bool)

    def reasons(self, query: Query, item: int) -> list[Reason]:
        return [Reason("popularity", -1, float(self.item_scores[item]), "share")]

    def updated(self, change: Change) -> Self:
        if self.counted:
            return self.counting(change.data, self.half_life)
        scores = np.where(change.items == NEW, self.item_scores.min(), change.by_item(self.item_scores))
        return replace(self, data=change.data, item_scores=scores)
