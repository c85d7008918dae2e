"""Scores as sums over the links from a person's own items. They are exact for someone never trained on."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kinrec.data.pairs import latest_of_pairs
from kinrec.data.sessions import ranges
from kinrec.scoring.scorer import NO_USER, Query, Reason, Scorer


@dataclass(frozen=True, eq=False)
class LinkScorer(Scorer):
    """score(j) = Σᵢ wᵢ·link(i, j) over a row's liked and recent items.

    wᵢ = (1 + how many of those came after i)^−decay.
    """

    decay: float
    event: str | None
    """The only type of event that puts a liked item in the sum."""

    @abstractmethod
    def spread(self, profiles: csr_array) -> np.ndarray:
        """Return profiles·links as a new dense array."""

    @abstractmethod
    def links_to(self, item: int, sources: np.ndarray) -> np.ndarray:
        """Return the link to `item` from each of `sources`."""

    def scores(self, query: Query) -> np.ndarray:
        return self.spread(self._profiles(query))

    def reasons(self, query: Query, item: int) -> list[Reason]:
        own = self._profiles(query)
        shares = zip(
            own.indices.tolist(), (own.data * self.links_to(item, own.indices)).tolist(), strict=True
        )
        return [Reason("item", source, share, "share") for source, share in shares if share]

    def _profiles(self, query: Query) -> csr_array:
        starts, history = self._histories
        first = starts[query.users]
        lengths = np.where(query.users == NO_USER, 0, starts[query.users + 1] - first)
        items = history[ranges(first, lengths)]
        if query.recent_counts.any():
            items, lengths = self._with_recent(items, lengths, query)
        ends = lengths.cumsum(dtype=np.int32)
        weights = (ends.repeat(lengths) - np.arange(len(items))).astype(np.float32) ** -self.decay
        bounds = np.concatenate([np.zeros(1, dtype=np.int32), ends])
        return csr_array((weights, items.astype(np.int32), bounds), (len(query), self.data.n_items))

    def _with_recent(
        self, items: np.ndarray, lengths: np.ndarray, query: Query
    ) -> tuple[np.ndarray, np.ndarray]:
        """Put each row's recent items after its own, and keep only an item's latest place."""
        rows = np.tile(np.arange(len(query)), 2).repeat(np.concatenate([lengths, query.recent_counts]))
        items = np.concatenate([items, *(query.recent or [])])
        _, from_the_end = np.unique((rows * self.data.n_items + items)[::-1], return_index=True)
        kept = np.sort(len(items) - 1 - from_the_end)
        kept = kept[rows[kept].argsort(kind="stable")]
        return items[kept], np.bincount(rows[kept], minlength=len(query))

    @cached_property
    def _histories(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each user's items start, and the items."""
        if not self.decay and self.event is None:
            return self.data.liked.indptr, self.data.liked.indices
        users, items = (column.to_numpy() for column in in_turn(self.data.liked_events, self.event))
        return users.searchsorted(np.arange(self.data.n_users + 1)), items


def in_turn(events: pl.DataFrame, event: str | None = None) -> pl.DataFrame:
    """Return the distinct pairs by user, each in the place of its latest event, of that type if given."""
    return latest_of_pairs((events if event is None else events.filter(event=event)).select("user", "item"))
