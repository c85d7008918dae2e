"""The contract between a fitted model and everything that ranks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import matmul
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from kinrec.data.dataset import Dataset
from kinrec.errors import KinrecError
from kinrec.scoring.terms import Product, Terms

NO_USER = -1
NEW = GONE = -1


@dataclass(frozen=True, eq=False)
class Query:
    """A batch of people to score, in indices."""

    users: np.ndarray
    """(batch,), `NO_USER` for a visitor."""
    recent: Sequence[np.ndarray] | None = None
    """For each row, the items just touched, oldest first. A row's may be empty."""
    until: np.ndarray | None = None
    """(batch,) in µs: only what ended before then may be looked at. None is now."""
    friends: Sequence[np.ndarray] | None = None
    """For each row, the users that it follows. Only the fallback reads it, for rows that no scorer knows."""

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: slice | np.ndarray) -> "Query":
        def picked(lists: Sequence[np.ndarray] | None) -> Sequence[np.ndarray] | None:
            if lists is None:
                return None
            return lists[rows] if isinstance(rows, slice) else [lists[row] for row in rows]

        until = None if self.until is None else self.until[rows]
        return Query(self.users[rows], picked(self.recent), until, picked(self.friends))

    @cached_property
    def recent_counts(self) -> np.ndarray:
        if self.recent is None:
            return np.zeros(len(self), dtype=np.int64)
        return np.array([len(items) for items in self.recent], dtype=np.int64)

    def recent_matrix(self, n_items: int) -> csr_array:
        """Return (batch, items), one where the row's recent items hold the item."""
        items = np.concatenate([np.empty(0, dtype=np.int32), *(self.recent or [])])
        starts = np.concatenate([[0], self.recent_counts.cumsum()])
        matrix = csr_array((np.ones(len(items), dtype=np.float32), items, starts), (len(self), n_items))
        matrix.sum_duplicates()
        matrix.data[:] = 1
        return matrix


@dataclass(frozen=True, eq=False)
class Change:
    """The step from one data set to the next: events, friends or a catalogue added, or users forgotten.

    Any index may move. A user or an item left with no events is gone.
    """

    before: Dataset
    data: Dataset
    users: np.ndarray
    """For each user of `data`, their index in `before`, or `NEW`."""
    items: np.ndarray

    @classmethod
    def between(cls, before: Dataset, data: Dataset) -> Self:
        return cls(before, data, before.users.locate(data.users.keys), before.items.locate(data.items.keys))

    def by_user(self, rows: np.ndarray) -> np.ndarray:
        """Move an array with a row for each user to the new indices. New users get zeros."""
        return _carried(rows, self.users)

    def by_item(self, rows: np.ndarray) -> np.ndarray:
        return _carried(rows, self.items)

    @cached_property
    def user_places(self) -> np.ndarray:
        """For each user of `before`, their index in `data`, or `GONE`."""
        return self.data.users.locate(self.before.users.keys)

    @cached_property
    def item_places(self) -> np.ndarray:
        return self.data.items.locate(self.before.items.keys)

    @cached_property
    def user_moves(self) -> csr_array:
        """(users now, users before), one where they are the same. Products with it move sparse matrices."""
        return _moves(self.users, self.before.n_users)

    @cached_property
    def item_moves(self) -> csr_array:
        return _moves(self.items, self.before.n_items)

    @cached_property
    def likings(self) -> csr_array:
        """(users, items) of `data`: 1 for a liking gained, −1 for one that a user who stays took back."""
        return self.data.liked - self.user_moves @ self.before.liked @ self.item_moves.T


def _carried(rows: np.ndarray, origins: np.ndarray) -> np.ndarray:
    carried = rows[origins]
    carried[origins == NEW] = 0
    return carried


def _moves(origins: np.ndarray, n_before: int) -> csr_array:
    kept = np.flatnonzero(origins != NEW).astype(np.int32)
    return csr_array((np.ones(len(kept), dtype=np.float32), (kept, origins[kept])), (len(origins), n_before))


class Reason(NamedTuple):
    """One thing that led to a recommendation."""

    kind: Literal["item", "friend", "self", "group", "domain", "popularity"]
    subject: int
    """The index of that item, user, group or domain; -1 where there is none."""
    weight: float
    measure: Literal["share", "attention", "likeness"]
    """An exact part of the score, a network's attention weight, or only a resemblance.

    Where a scorer gives any shares, they sum to the score.
    """


@dataclass(frozen=True, eq=False)
class Scorer(ABC):
    """A fitted model, in indices. Scoring needs NumPy and SciPy only.

    A subclass is a frozen dataclass. The model file stores its fields, which hold arrays, JSON values
    and other scorers, or lists and dicts of these. Anything derived belongs in a cached property.
    """

    kind: ClassVar[str]
    """Names the class in model files, so it never changes."""

    data: Dataset

    @abstractmethod
    def scores(self, query: Query) -> np.ndarray:
        """Return a new float32 (batch, items) array of finite scores, for rows that the scorer `knows`.

        A row's scores depend on no other row, and nothing is filtered out.
        """

    def terms(self, query: Query, product: Product = matmul) -> Terms | None:
        """Return `scores` in parts, if they have that form. Lists for many users are then much quicker."""
        return None

    def knows(self, query: Query) -> np.ndarray:
        """Say for which rows there is something to go on. The others get a fallback list."""
        known = self.knows_users(query.users)
        return known if query.recent is None else known | (query.recent_counts > 0)

    def knows_users(self, users: np.ndarray) -> np.ndarray:
        """Say which users the scorer has learnt about."""
        return self._has_likings[users]

    def similarity(self, items: np.ndarray) -> np.ndarray:
        """Return float32 (len(items), all items). By default, the cosine of who likes them."""
        scale = np.maximum(self.data.popularity, 1).astype(np.float32) ** -0.5
        return (self._fans[items] @ self.data.liked).toarray() * scale[items, None] * scale

    def reasons(self, query: Query, item: int) -> list[Reason]:
        """Say what led to `item` for a query of one row. By default, the row's own items that are like it."""
        own = self.own_items(query)
        likeness = self.similarity(np.array([item]))[0, own]
        pairs = zip(own.tolist(), likeness.tolist(), strict=True)
        return [Reason("item", i, weight, "likeness") for i, weight in pairs if weight > 0 and i != item]

    def own_items(self, query: Query) -> np.ndarray:
        """Return the liked and recent items of a query of one row."""
        liked = self.data.liked[query.users[query.users != NO_USER]].indices
        return np.union1d(liked, query.recent_matrix(self.data.n_items).indices)

    def vectors(self, side: Literal["user", "item"]) -> np.ndarray | None:
        """Return a vector for each user or item, whose inner products are the scores, if there are any."""
        return None

    def updated(self, change: Change) -> Self:
        """Return a scorer of `change.data`, without training. It keeps nothing of a user who is gone."""
        raise KinrecError(
            f"{type(self).__name__} cannot take in events or forget users. "
            "Give it an `updated(change)` method, or fit the model again."
        )

    def replaying(self, log: Dataset) -> Self:
        """Return a scorer that learns nothing from `log` but may look into it, up to each query's `until`.

        `log` is `data` joined with held-out events. It stands for what a live system would have seen.
        """
        return self

    @cached_property
    def _has_likings(self) -> np.ndarray:
        return np.append(self.data.activity > 0, False)  # `NO_USER` reads the last place

    @cached_property
    def _fans(self) -> csr_array:
        return self.data.liked.T.tocsr()
