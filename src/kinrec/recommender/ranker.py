"""From a query to ranked items, in indices: the scorer, the fallback, the filters, then the cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import compress

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kinrec.data.dataset import Dataset
from kinrec.errors import KinrecError, unknown
from kinrec.recommender.fallback import friends_reasons, friends_scores
from kinrec.scoring.fixed import FixedScorer
from kinrec.scoring.scorer import NO_USER, Query, Reason, Scorer
from kinrec.scoring.terms import Product, Terms
from kinrec.scoring.topk import EXCLUDED, Top, by_blocks, top_k

_EXCLUSIONS = ("seen", "recent", "none")
_KEPT_HISTORIES = 8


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
        self._history_of = lru_cache(_KEPT_HISTORIES)(partial(_history_of, self.data))

    def lists(
        self, query: Query, selection: Selection, k: int, per_domain: bool, description: str | None = None
    ) -> Top:
        """Return `top` for a query of any size."""
        top = partial(self.top, selection=selection, k=k, per_domain=per_domain)
        return by_blocks(top, query, self.data.n_items, description)

    def top(self, query: Query, selection: Selection, k: int, per_domain: bool = False) -> Top:
        """Return each row's list, or its list in each domain. The query is one of `topk.blocks`."""
        scores = self.scores(query, selection)
        if not per_domain:
            return top_k(scores, k)
        return Top.interleaved(top_k(scores[:, items], k, items) for items in self._items_by_domain)

    def similar(self, items: np.ndarray, selection: Selection, k: int) -> Top:
        """Return the k items most like each of `items`, which `exclude` treats as a visitor's recent item."""
        visits = Query(np.full(len(items), NO_USER), list(items[:, None]))
        return top_k(self._filtered(self.scorer.similarity(items), visits, selection), k)

    def scores(self, query: Query, selection: Selection) -> np.ndarray:
        """Return (batch, items), with `EXCLUDED` wherever the selection rules an item out."""
        return self._filtered(self._unfiltered(query), query, selection)

    def scored(self, query: Query) -> np.ndarray:
        """Say which rows the scorer answers, and no fallback."""
        scored = self.scorer.knows(query).copy()
        scored[[row for row, _ in _befriended(query)]] = False
        return scored

    def terms(self, query: Query, selection: Selection, product: Product) -> Terms:
        """Return `scores` in parts, if the scorer has them, for `scored` rows with no recent items."""
        terms = self.scorer.terms(query, product)
        assert terms is not None
        if selection.barred is not None:
            terms = terms._replace(bias=terms.bias.copy())
            terms.bias[selection.barred] = EXCLUDED
        if (history := self.history(selection.exclude)) is not None:
            past = history[query.users]
            past.data = np.full(past.nnz, EXCLUDED, dtype=np.float32)
            terms = terms._replace(sparse=[*terms.sparse, past])
        return terms

    def sources(self, query: Query) -> list[str]:
        """Name what answers each row."""
        sources = ["popular"] * len(query)
        if not isinstance(self.scorer, FixedScorer):
            learnt = self.scorer.knows_users(query.users)
            for row in compress(range(len(query)), self.scorer.knows(query).tolist()):
                sources[row] = "model" if learnt[row] or not query.recent_counts[row] else "recent"
        for row, _ in _befriended(query):
            sources[row] = "friends"
        return sources

    def reasons(self, query: Query, item: int) -> list[Reason]:
        """Say what led to `item` for a query of one row, whatever answers it."""
        for _, friends in _befriended(query):
            return friends_reasons(self.scorer, friends, item)
        scorer = self.scorer if self.scorer.knows(query)[0] else self._popular
        if reasons := scorer.reasons(query, item):
            return reasons
        # Nothing of the user's is like the item, which leaves only the score as a whole.
        return [Reason("self", int(query.users[0]), float(scorer.scores(query)[0, item]), "share")]

    def history(self, exclude: str | Sequence[str]) -> csr_array | None:
        """Return (users, items), the part of each user's past that `exclude` leaves out."""
        if isinstance(exclude, str) and exclude in _EXCLUSIONS:
            return self.data.seen if exclude == "seen" else None
        return self._history_of(frozenset([exclude] if isinstance(exclude, str) else exclude))

    def _filtered(self, scores: np.ndarray, query: Query, selection: Selection) -> np.ndarray:
        if selection.barred is not None:
            scores[:, selection.barred] = EXCLUDED
        if (history := self.history(selection.exclude)) is not None:
            for row, user in enumerate(query.users.tolist()):
                if user != NO_USER:
                    scores[row, history.indices[history.indptr[user] : history.indptr[user + 1]]] = EXCLUDED
        if selection.exclude != "none":
            for row, items in enumerate(query.recent or []):
                scores[row, items] = EXCLUDED
        return scores

    def _unfiltered(self, query: Query) -> np.ndarray:
        known = self.scorer.knows(query)
        if known.all():
            scores = self.scorer.scores(query)
        else:
            scores = self._popular.scores(query)
            if known.any():
                scores[known] = self.scorer.scores(query[np.flatnonzero(known)])
        for row, friends in _befriended(query):
            scores[row] = friends_scores(self.scorer, friends)
        return scores

    @cached_property
    def _popular(self) -> FixedScorer:
        return FixedScorer.counting(self.data)

    @cached_property
    def _items_by_domain(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.data.item_domain == domain) for domain in range(len(self.data.domains))]


def _befriended(query: Query) -> list[tuple[int, np.ndarray]]:
    """Return the rows that their friends answer for, with those friends."""
    return [(row, friends) for row, friends in enumerate(query.friends or []) if len(friends)]


def _history_of(data: Dataset, types: frozenset[str]) -> csr_array:
    for name in types.difference(data.event_types):
        if name in _EXCLUSIONS:
            raise KinrecError(f"Give exclude='{name}' alone: a list holds only event types.")
        raise unknown("value of exclude", name, [*_EXCLUSIONS, *data.event_types])
    return data.matrix(data.events.filter(pl.col("event").is_in(list(types)) if types else False))
