"""The one exact top-k, and the one rule for ties."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

EXCLUDED = -np.inf
BLOCK_SCORES = 4_000_000
_GROUP = 16


class Top(NamedTuple):
    """Ranked lists, flat: sorted by row, then by rank."""

    rows: np.ndarray
    ranks: np.ndarray
    items: np.ndarray
    scores: np.ndarray

    def shifted(self, rows: int) -> "Top":
        return self._replace(rows=self.rows + rows)

    @staticmethod
    def joined(tops: Iterable["Top"]) -> "Top":
        no_indices = np.empty(0, dtype=np.int64)
        nothing = Top(no_indices, no_indices, no_indices, np.empty(0, dtype=np.float32))
        return Top(*map(np.concatenate, zip(nothing, *tops, strict=True)))


def blocks(n_rows: int, n_items: int) -> Iterator[slice]:
    """Cut rows into blocks whose scores take a bounded amount of memory."""
    size = max(1, BLOCK_SCORES // n_items)
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def tie_keys(items: np.ndarray) -> np.ndarray:
    """Among equal scores the lower key wins. Keys scramble the index, which would favour old items."""
    return (items.astype(np.uint32) + np.uint32(1)) * np.uint32(2654435761)


def top_k(scores: np.ndarray, k: int, column_items: np.ndarray | None = None) -> Top:
    """Return each row's min(k, eligible) best items, where `EXCLUDED` marks those that are not.

    `column_items` names the item of each column, where `scores` covers only some.
    """
    n_items = scores.shape[1]
    column_items = np.arange(n_items) if column_items is None else column_items
    k = min(k, n_items)
    floor = _floor(scores, k)
    candidates = scores >= floor[:, None]
    flat = np.flatnonzero(candidates)
    crowded = np.flatnonzero(np.bincount(flat // n_items) > 2 * k * _GROUP)
    if len(crowded):
        # Many scores tie at the floor. Only k of them can be needed, so spare the sort the others.
        by_key = np.argsort(tie_keys(column_items))
        for row in crowded:
            candidates[row, by_key[scores[row, by_key] == floor[row]][k:]] = False
        flat = np.flatnonzero(candidates)
    rows, columns = np.divmod(flat, n_items)
    items, values = column_items[columns], scores[rows, columns]
    order = np.lexsort((tie_keys(items), -values, rows))
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows) + 1
    kept = order[ranks <= k]
    return Top(rows[kept], ranks[ranks <= k], items[kept], values[kept])


def ranks_of(scores: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return the rank, from 1, that `top_k` would give one item in each row."""
    own = scores[np.arange(len(scores)), items][:, None]
    wins_tie = tie_keys(np.arange(scores.shape[1])) < tie_keys(items)[:, None]
    return 1 + np.count_nonzero((scores > own) | ((scores == own) & wins_tie), axis=1)


def _floor(scores: np.ndarray, k: int) -> np.ndarray:
    """Return a score that k items of each row reach: the k-th highest maximum of groups of columns.

    That costs one vectorised pass, a fraction of selecting among all the scores.
    """
    groups = scores.shape[1] // _GROUP
    if groups >= 2 * k:
        scores = scores[:, : groups * _GROUP].reshape(len(scores), _GROUP, groups).max(axis=1)
    return np.maximum(np.partition(scores, -k, axis=1)[:, -k], np.finfo(scores.dtype).min)
