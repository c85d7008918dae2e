"""The same scores for everyone."""

from dataclasses import dataclass

import numpy as np

from kinrec.scoring.scorer import Query, Reason, Scorer


@dataclass(frozen=True, eq=False)
class FixedScorer(Scorer):
    kind = "fixed"

    item_scores: np.ndarray

    def scores(self, query: Query) -> np.ndarray:
        return np.tile(self.item_scores.astype(np.float32), (len(query), 1))

    def knows(self, query: Query) -> np.ndarray:
        return np.ones(len(query), dtype=bool)

    def reasons(self, query: Query, item: int) -> list[Reason]:
        return []
