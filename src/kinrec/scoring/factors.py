"""Scores as inner products of a user's and an item's vector."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import matmul
from typing import Literal, NamedTuple, Self

import numpy as np

from kinrec.scoring.folding import FoldIn, folded_in, unit
from kinrec.scoring.scorer import NO_USER, Change, Query, Reason, Scorer
from kinrec.scoring.terms import Product, Terms

_HEAVIEST_HISTORY = 16
"""Against recent items, a longer history weighs as one of this many, so that a click still shows."""


class _Mix(NamedTuple):
    """The vector of someone with recent items is `own` plus `weight` times each of the items' pulls."""

    own: np.ndarray
    items: np.ndarray
    weight: float
    vector: np.ndarray


@dataclass(frozen=True, eq=False)
class FactorScorer(Scorer):
    kind = "factors"

    user_vectors: np.ndarray
    item_vectors: np.ndarray

    def scores(self, query: Query) -> np.ndarray:
        return self.query_vectors(query) @ self.item_vectors.T

    def terms(self, query: Query, product: Product = matmul) -> Terms | None:
        if type(self).scores is not FactorScorer.scores:  # A subclass may add anything to them.
            return None
        no_bias = np.zeros(self.data.n_items, dtype=np.float32)
        return Terms(len(query), no_bias, [(self.query_vectors(query), self.item_vectors)])

    def query_vectors(self, query: Query) -> np.ndarray:
        """Return each row's own vector, turned towards its recent items."""
        vectors = self.user_vectors[query.users] * self.knows_users(query.users)[:, None]
        for row, recent in enumerate(query.recent or []):
            if len(recent):
                vectors[row] = self._mix(query.users[row], recent).vector
        return vectors

    def similarity(self, items: np.ndarray) -> np.ndarray:
        return self._directions[items] @ self._directions.T

    def reasons(self, query: Query, item: int) -> list[Reason]:
        """Recent items have exact shares. A trained vector is no sum of items, so those are only alike."""
        shares = self._shares(query, item)
        recent = {share.subject for share in shares if share.kind == "item"}
        alike = [reason for reason in super().reasons(query, item) if reason.subject not in recent]
        # One share that is the whole score explains nothing.
        return alike if [share.kind for share in shares] == ["self"] else shares + alike

    def vectors(self, side: Literal["user", "item"]) -> np.ndarray | None:
        return self.user_vectors if side == "user" else self.item_vectors

    def updated(self, change: Change) -> Self:
        users, items = folded_in(change, self.user_vectors, self.item_vectors)
        return replace(self, data=change.data, user_vectors=users, item_vectors=items)

    def _shares(self, query: Query, item: int) -> list[Reason]:
        """Split the score among the user's own vector and each recent item."""
        user, target = int(query.users[0]), self.item_vectors[item]
        if not query.recent or not len(query.recent[0]):
            return [Reason("self", user, float(self.user_vectors[user] @ target), "share")]
        own, items, weight, _ = self._mix(user, query.recent[0])
        parts = zip(items.tolist(), (weight * self._fold_in.pulls[items] @ target).tolist(), strict=True)
        shares = [Reason("item", source, part, "share") for source, part in parts]
        return [*shares, Reason("self", user, float(own @ target), "share")] if own.any() else shares

    def _mix(self, user: int, recent: np.ndarray) -> _Mix:
        items = np.unique(recent)
        pull = self._fold_in.pulls[items].sum(axis=0)
        history = 0 if user == NO_USER else min(self.data.activity[user], _HEAVIEST_HISTORY)
        own = self.user_vectors[user]
        # Each side is a direction that weighs the root of its count, so neither swamps the other.
        own_weight, weight = history**0.5 / _norm(own), len(items) ** 0.5 / _norm(pull)
        vector = own_weight * own + weight * pull
        scale = (_norm(own) if history else self._fold_in.length(np.array(len(items)))) / _norm(vector)
        return _Mix(scale * own_weight * own, items, scale * weight, scale * vector)

    @cached_property
    def _directions(self) -> np.ndarray:
        return unit(self.item_vectors)

    @cached_property
    def _fold_in(self) -> FoldIn:
        return FoldIn.learn(self.data.liked, self.user_vectors, self.item_vectors)


def _norm(vector: np.ndarray) -> float:
    return max(float(vector @ vector) ** 0.5, 1e-12)
