"""Vectors for what was never trained on, from its neighbours in the graph of likings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from kinrec.scoring.scorer import Change

_EXAMPLES = 8_000
_DISTINCTIVE = 0.4
"""The part of a pull that comes from whitening. Regression alone drifts towards the average taste."""


@dataclass(frozen=True, eq=False)
class FoldIn:
    """A node with n neighbours points along the sum of their pulls, with the length that is usual for n.

    The nodes are users and their neighbours items, or the other way round.
    """

    pulls: np.ndarray
    """(neighbours, dim)"""
    scale: float
    power: float

    @classmethod
    def learn(cls, edges: csr_array, own: np.ndarray, neighbours: np.ndarray) -> Self:
        """Learn from (nodes, neighbours) and both sides' vectors, which are zero where not yet known."""
        counts, directions = np.diff(edges.indptr), unit(neighbours)
        examples = np.flatnonzero((counts > 0) & own.any(axis=1))
        if not len(examples):
            return cls(directions, 1.0, 0.0)
        examples = examples[:: len(examples) // _EXAMPLES + 1]
        sample, targets = edges[examples], own[examples]

        def levelled(pulls: np.ndarray, weight: float) -> np.ndarray:
            # In place, since with a million neighbours each such table is large.
            pulls *= weight / (np.linalg.norm(sample @ pulls, axis=1).mean() + 1e-12)
            return pulls

        # A neighbour tells of a node by its own vector, and by those of the other nodes around it.
        around = unit(edges.T @ (own / np.sqrt(np.maximum(counts, 1), dtype=np.float32)[:, None]))
        pulls = levelled(_regressed(directions, around, sample, targets), 1 - _DISTINCTIVE)
        del around
        pulls += levelled(_whitened(directions), _DISTINCTIVE)
        lengths = np.linalg.norm(targets, axis=1)
        log_scale, power = line(np.log(counts[examples]), np.log(lengths + 1e-2 * lengths.mean() + 1e-30))
        return cls(pulls.astype(np.float32, copy=False), float(np.exp(log_scale)), power)

    def length(self, counts: np.ndarray) -> np.ndarray:
        return self.scale * np.maximum(counts, 1) ** self.power

    def turned(self, own: np.ndarray, edges: csr_array, changes: csr_array) -> np.ndarray:
        """Return the vectors after `changes` to `edges`. Each turns by the share of its edges changed."""
        rows = np.flatnonzero(np.diff(changes.indptr))
        changes, vectors, counts = changes[rows], own[rows], np.diff(edges.indptr)[rows, None]
        changed, before = np.diff(changes.indptr)[:, None], counts - changes.sum(axis=1)[:, None]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        growth = np.where((before > 0) & (lengths > 0), lengths / self.length(before), 1)
        moved = own.copy()
        directions = unit(before * unit(vectors) + changed * unit(changes @ self.pulls))
        moved[rows] = directions * growth * self.length(counts)
        return moved


def folded_in(change: Change, users: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the users' and the items' vectors after a change."""
    users, items = change.by_user(users), change.by_item(items)
    if not change.likings.nnz:
        return users, items
    liked, fans = change.data.liked, change.data.liked.T.tocsr()
    users = FoldIn.learn(liked, users, items).turned(users, liked, change.likings)
    items = FoldIn.learn(fans, items, users).turned(items, fans, change.likings.T.tocsr())
    _settle_islands(liked, fans, users, items)
    return users, items


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length one. Zero stays zero."""
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-30)[..., None]


def line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Return the intercept and the slope of a straight fit, which is flat where x hardly varies."""
    spread = x - x.mean()
    slope = float(spread @ y / (spread @ spread + 1))
    return float(y.mean() - slope * x.mean()), slope


def _regressed(
    directions: np.ndarray, around: np.ndarray, sample: csr_array, targets: np.ndarray
) -> np.ndarray:
    """Return the linear map of the neighbours' two tables whose sums over `sample` best give `targets`."""
    profiles = unit(np.hstack([sample @ directions, sample @ around]))
    first, second = np.split(_solve(profiles.T @ profiles, profiles.T @ targets, ridge=1e-3), 2)
    regressed = directions @ first
    regressed += around @ second
    return regressed


def _whitened(directions: np.ndarray) -> np.ndarray:
    centred = directions - directions.mean(axis=0)
    centred *= directions.any(axis=1, keepdims=True)
    return centred @ _solve(centred.T @ centred, np.eye(directions.shape[1]), ridge=5e-2)


def _solve(gram: np.ndarray, right: np.ndarray, ridge: float) -> np.ndarray:
    penalty = (ridge * gram.diagonal().mean() + 1e-9) * np.eye(len(gram))
    return np.linalg.solve(gram + penalty, right).astype(np.float32)


def _settle_islands(liked: csr_array, fans: csr_array, users: np.ndarray, items: np.ndarray) -> None:
    """Give vectors, in place, to newcomers with no way to anything trained, so that they find each other.

    Random directions, smoothed over the likings, keep who likes what. The users also lean to the average one.
    """
    lost_users = np.flatnonzero((np.diff(liked.indptr) > 0) & ~users.any(axis=1))
    lost_items = np.flatnonzero((np.diff(fans.indptr) > 0) & ~items.any(axis=1))
    user_length, item_length = (np.linalg.norm(side, axis=1).mean() or 1 for side in (users, items))
    average = unit(users.mean(axis=0))
    start = np.random.default_rng(0).standard_normal((len(lost_items), items.shape[1]))
    items[lost_items] = unit(start - np.outer(start @ average, average))
    for _ in range(2):
        users[lost_users] = unit(liked[lost_users] @ items)
        items[lost_items] = item_length * unit(fans[lost_items] @ users)
    users[lost_users] = user_length * unit(users[lost_users] + average / 2)
