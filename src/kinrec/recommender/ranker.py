"""From a query to ranked items, in indices: the scorer, the fallback, the filters, then the cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kinrec.errors import KinrecError, unknown
from kinrec.scoring.fixed import FixedScorer
from kinrec.scoring.scorer import NO_USER, Query, Scorer
from kinrec.scoring.topk import EXCLUDED, Top, top_k

_EXCLUSIONS = ("seen", "recent", "none")


@dataclass(frozen=True, eq=False)
class Selection:
    """Which items may be returned."""

    exclude: str | Sequence[str] = "seen"
    """`seen`, `recent`, `none`, or the event types whose items each user is spared."""
    barred: np.ndarray | None = None
    """The indices of the items that nobody may get."""


class Ranker:
    """Serves `recommend` and evaluation alike, so a reported figure is what users get."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.data = scorer, scorer.data
        self._by_event_types: dict[frozenset[str], csr_array] = {}

    def top(self, query: Query, selection: Selection, k: int, per_domain: bool = False) -> Top:
        """Return each row's list, or its list in each domain. The query is one of `topk.blocks`."""
        scores = self.scores(query, selection)
        if not per_domain:
            return top_k(scores, k)
        top = Top.joined(top_k(scores[:, items], k, items) for items in self._items_by_domain)
        order = np.argsort(top.rows, kind="stable")
        return Top(*(part[order] for part in top))

    def scores(self, query: Query, selection: Selection) -> np.ndarray:
        """Return (batch, items), with `EXCLUDED` wherever the selection rules an item out."""
        scores = self._unfiltered(query)
        if selection.barred is not None:
            scores[:, selection.barred] = EXCLUDED
        if (history := self.history(selection.exclude)) is not None:
            for row in np.flatnonzero(query.users != NO_USER).tolist():
                user = query.users[row]
                scores[row, history.indices[history.indptr[user] : history.indptr[user + 1]]] = EXCLUDED
        if selection.exclude != "none":
            for row, items in enumerate(query.recent or []):
                scores[row, items] = EXCLUDED
        return scores

    def sources(self, query: Query) -> np.ndarray:
        """Name what answers each row."""
        if isinstance(self.scorer, FixedScorer):
            return np.full(len(query), "popular")
        known = np.where(self.scorer.knows_users(query.users) | (query.recent_counts == 0), "model", "recent")
        return np.where(self.scorer.knows(query), known, "popular")

    def history(self, exclude: str | Sequence[str]) -> csr_array | None:
        """Return (users, items), the part of each user's past that `exclude` leaves out."""
        if isinstance(exclude, str) and exclude in _EXCLUSIONS:
            return self.data.seen if exclude == "seen" else None
        types = frozenset([exclude] if isinstance(exclude, str) else exclude)
        if types not in self._by_event_types:
            for name in types.difference(self.data.event_types):
                if name in _EXCLUSIONS:
                    raise KinrecError(f"Give exclude='{name}' alone: a list holds only event types.")
                raise unknown("value of exclude", name, [*_EXCLUSIONS, *self.data.event_types])
            events = self.data.events.filter(pl.col("event").is_in(list(types)) if types else False)
            self._by_event_types[types] = self.data.matrix(events)
        return self._by_event_types[types]

    def _unfiltered(self, query: Query) -> np.ndarray:
        known = self.scorer.knows(query)
        if known.all():
            return self.scorer.scores(query)
        scores = FixedScorer(self.data, self.data.popularity).scores(query)
        if known.any():
            scores[known] = self.scorer.scores(query[np.flatnonzero(known)])
        return scores

    @cached_property
    def _items_by_domain(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.data.item_domain == domain) for domain in range(len(self.data.domains))]
