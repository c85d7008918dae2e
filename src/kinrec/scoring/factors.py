"""Scores as inner products of a user's and an item's vector."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from kinrec.scoring.scorer import Query, Scorer


@dataclass(frozen=True, eq=False)
class FactorScorer(Scorer):
    kind = "factors"

    user_vectors: np.ndarray
    item_vectors: np.ndarray

    def scores(self, query: Query) -> np.ndarray:
        return self.query_vectors(query) @ self.item_vectors.T

    def query_vectors(self, query: Query) -> np.ndarray:
        """Return each row's own vector plus the one that its recent items stand for."""
        vectors = self.user_vectors[query.users] * self.knows_users(query.users)[:, None]
        if query.recent_counts.any():
            vectors += self._profiles(query.recent_matrix(self.data.n_items)) @ self._profile_to_user
        return vectors

    def similarity(self, items: np.ndarray) -> np.ndarray:
        return self._directions[items] @ self._directions.T

    def vectors(self, side: Literal["user", "item"]) -> np.ndarray | None:
        return self.user_vectors if side == "user" else self.item_vectors

    @cached_property
    def _directions(self) -> np.ndarray:
        return _unit(self.item_vectors)

    def _profiles(self, baskets: csr_array) -> np.ndarray:
        return _unit(baskets @ self._directions)

    @cached_property
    def _profile_to_user(self) -> np.ndarray:
        """The linear map that best turns a user's items into their vector, for people never trained on."""
        users = np.flatnonzero(self.data.activity)
        users = users[:: len(users) // 20_000 + 1]
        profiles = self._profiles(self.data.liked[users]).astype(np.float64)
        gram = profiles.T @ profiles
        ridge = (1e-2 * gram.diagonal().mean() + 1e-9) * np.eye(len(gram))
        return np.linalg.solve(gram + ridge, profiles.T @ self.user_vectors[users]).astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
