"""Links that predict each item from all the others, by ridge regression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from kinrec.data.dataset import Dataset
from kinrec.graph.cooccurrence import regression_links
from kinrec.scoring.links import LinkScorer
from kinrec.scoring.scorer import Change


@dataclass(frozen=True, eq=False)
class EaseScorer(LinkScorer):
    kind = "ease"

    l2: float
    l2_power: float
    most_items: int | None
    items: np.ndarray
    """The items that `links` covers. The others score zero."""
    links: np.ndarray

    @classmethod
    def solved(cls, data: Dataset, l2: float, l2_power: float, most_items: int | None) -> Self:
        items = np.sort(np.argsort(-data.popularity, kind="stable")[:most_items])
        counts = data.popularity[items] + 1
        links = regression_links(data.liked[:, items], l2 * (counts / counts.mean()) ** l2_power)
        return cls(data, 0.0, None, l2, l2_power, most_items, items, links)

    def spread(self, profiles: csr_array) -> np.ndarray:
        if len(self.items) == self.data.n_items:
            return profiles @ self.links
        scores = np.zeros(profiles.shape, dtype=np.float32)
        scores[:, self.items] = profiles[:, self.items] @ self.links
        return scores

    def links_to(self, item: int, sources: np.ndarray) -> np.ndarray:
        rows, column = self._places[sources], self._places[item]
        return np.where((rows >= 0) & (column >= 0), self.links[rows, column], 0)

    def updated(self, change: Change) -> Self:
        return self.solved(change.data, self.l2, self.l2_power, self.most_items)

    @cached_property
    def _places(self) -> np.ndarray:
        places = np.full(self.data.n_items, -1)
        places[self.items] = np.arange(len(self.items))
        return places
