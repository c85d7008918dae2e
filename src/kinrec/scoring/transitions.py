"""Scores from counting: what followed the last items, and what the user has come back to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from kinrec.data.sessions import Sessions, ranges
from kinrec.graph.adjacency import transitions
from kinrec.scoring.fading import relative_popularity
from kinrec.scoring.scorer import Change, Query, Reason
from kinrec.scoring.visits import VisitScorer, until

_WINDOW = 20
_TIE_BREAK = 1e-4


def transition_chances(sessions: Sessions, n_items: int) -> csr_array:
    """Return (items, items): the chance that one item comes right after another within a session."""
    later = np.delete(np.arange(len(sessions.items)), sessions.starts[:-1])
    steps = sessions.items[later - 1], sessions.items[later]
    return transitions(csr_array((np.ones(len(later), dtype=np.float32), steps), (n_items, n_items)))


@dataclass(frozen=True, eq=False)
class TransitionScorer(VisitScorer):
    """score(j) = (1 − own_weight)·Σₖ wₖ·P(j | the item k steps back) + own_weight·(j's share of the history).

    The wₖ fall as decayᵏ and sum to one. Popularity orders the items that neither term reaches.
    """

    kind = "transitions"

    starts: np.ndarray
    successors: np.ndarray
    chances: np.ndarray
    """With `starts` and `successors`, the CSR form of P."""
    decay: float
    own_weight: float
    history: int

    def block_scores(self, query: Query) -> np.ndarray:
        return (self._visits(query) @ self._transitions + self._histories(query)).toarray() + self._prior

    def reasons(self, query: Query, item: int) -> list[Reason]:
        visit = self._visits(query)
        parts = visit.data * self._transitions[visit.indices][:, [item]].toarray()[:, 0]
        pairs = zip(visit.indices.tolist(), parts.tolist(), strict=True)
        reasons = [Reason("item", source, part, "share") for source, part in pairs]
        reasons.append(Reason("self", int(query.users[0]), float(self._histories(query)[0, item]), "share"))
        reasons.append(Reason("popularity", -1, float(self._prior[item]), "share"))
        return [reason for reason in reasons if reason.weight > 0]

    def updated(self, change: Change) -> Self:
        chances = transition_chances(Sessions.of(change.data, self.session_rule), change.data.n_items)
        return replace(
            self, data=change.data, starts=chances.indptr, successors=chances.indices, chances=chances.data
        )

    def _visits(self, query: Query) -> csr_array:
        items, lengths = self.visits(query, _WINDOW)
        rows, steps_back = np.repeat(np.arange(len(query)), lengths), -ranges(1 - lengths, lengths)
        return self._shares(len(query), rows, items, self.decay**steps_back, 1 - self.own_weight)

    def _histories(self, query: Query) -> csr_array:
        rows, items, _ = self.sessions.history(query.users, until(query), self.history)
        return self._shares(len(query), rows, items, np.ones(len(rows)), self.own_weight)

    def _shares(
        self, n_rows: int, rows: np.ndarray, items: np.ndarray, weights: np.ndarray, total: float
    ) -> csr_array:
        """Return (rows, items), where each row shares out `total` by the weights."""
        shares = total * weights / np.bincount(rows, weights)[rows]
        return csr_array((shares.astype(np.float32), (rows, items)), (n_rows, self.data.n_items))

    @cached_property
    def _transitions(self) -> csr_array:
        return csr_array((self.chances, self.successors, self.starts), (self.data.n_items, self.data.n_items))

    @cached_property
    def _prior(self) -> np.ndarray:
        return relative_popularity(self.data, _TIE_BREAK)
