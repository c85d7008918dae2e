"""The one exact top-k, and the one rule for ties."""

from collections.abc import Callable, Iterable, Iterator
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from kinrec.threads import in_threads

EXCLUDED = -np.inf
BLOCK_SCORES = 4_000_000
_CROWD = 4


class Top(NamedTuple):
    """Ranked lists, flat: sorted by row, then by rank."""

    rows: np.ndarray
    ranks: np.ndarray
    items: np.ndarray
    scores: np.ndarray

    def shifted(self, rows: int) -> "Top":
        return self._replace(rows=self.rows + rows)

    def at(self, rows: np.ndarray) -> "Top":
        """Number the lists by their places in a larger batch."""
        return self._replace(rows=rows[self.rows])

    @staticmethod
    def of_table(items: np.ndarray, scores: np.ndarray) -> "Top":
        """Flatten (rows, k) tables, best first, in which `EXCLUDED` marks the empty places."""
        rows, places = np.nonzero(filled := scores != EXCLUDED)
        return Top(rows, places + 1, items[filled], scores[filled])

    @staticmethod
    def interleaved(tops: Iterable["Top"]) -> "Top":
        """Join lists whose rows are in no order. Several for one row stay in turn."""
        top = Top.joined(tops)
        order = np.argsort(top.rows, kind="stable")
        return Top(*(part[order] for part in top))

    @staticmethod
    def joined(tops: Iterable["Top"]) -> "Top":
        no_indices = np.empty(0, dtype=np.int64)
        nothing = Top(no_indices, no_indices, no_indices, np.empty(0, dtype=np.float32))
        return Top(*map(np.concatenate, zip(nothing, *tops, strict=True)))


def blocks(n_rows: int, n_items: int) -> Iterator[slice]:
    """Cut rows into blocks whose scores take a bounded amount of memory."""
    size = max(1, BLOCK_SCORES // n_items)
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def by_blocks(top: Callable[[Any], Top], rows: Any, n_items: int, description: str | None = None) -> Top:
    """Rank a query or an array of any length: `top` gets one block of its rows at a time, on every core."""
    if len(cut := list(blocks(len(rows), n_items))) == 1:
        return top(rows)
    return Top.joined(in_threads(lambda block: top(rows[block]).shifted(block.start), cut, description))


def tie_keys(items: np.ndarray) -> np.ndarray:
    """Among equal scores the lower key wins. Keys scramble the index, which would favour old items."""
    return (items.astype(np.uint32) + np.uint32(1)) * np.uint32(2654435761)


def top_k(scores: np.ndarray, k: int, column_items: np.ndarray | None = None) -> Top:
    """Return each row's min(k, eligible) best items, where `EXCLUDED` marks those that are not.

    `column_items` names the item of each column, where `scores` covers only some.
    """
    k = min(k, scores.shape[1])
    rows, columns = _contenders(scores, k, column_items)
    items, values = columns if column_items is None else column_items[columns], scores[rows, columns]
    order = np.lexsort((tie_keys(items), -values, rows))
    rows = rows[order]
    ranks = np.arange(1, len(rows) + 1) - rows.searchsorted(rows)
    listed = ranks <= k
    kept = order[listed]
    return Top(rows[listed], ranks[listed], items[kept], values[kept])


def ranks_of(scores: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return the rank, from 1, that `top_k` would give one item in each row."""
    own = scores[np.arange(len(scores)), items][:, None]
    wins_tie = tie_keys(np.arange(scores.shape[1])) < tie_keys(items)[:, None]
    return 1 + np.count_nonzero((scores > own) | ((scores == own) & wins_tie), axis=1)


def _contenders(scores: np.ndarray, k: int, column_items: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of a few scores, among which are each row's k best.

    One pass finds the maximum of each group of columns. The k-th highest of these is a floor that k items
    reach, so only the groups that reach it are looked into.
    """
    n_items = scores.shape[1]
    size = max(1, isqrt(n_items // k) // 2)
    groups = n_items // size
    maxima = scores[:, : groups * size].reshape(len(scores), size, groups).max(axis=1)
    rest = maxima[:, : n_items % size]
    np.maximum(rest, scores[:, groups * size :], out=rest)
    floor = np.maximum(np.partition(maxima, -k, axis=1)[:, -k], np.finfo(scores.dtype).min)
    rows, reached = np.divmod(np.flatnonzero(maxima >= floor[:, None]), groups)

    crowded = np.bincount(rows, minlength=len(scores)) > _CROWD * k
    if crowded.any():
        rows, reached = rows[~crowded[rows]], reached[~crowded[rows]]
    members = reached[:, None] + np.arange(0, n_items, groups)
    values = scores.take(members + (rows * n_items)[:, None], mode="clip")
    found = np.flatnonzero((values >= floor[rows, None]) & (members < n_items))
    parts = [(rows[found // members.shape[1]], members.take(found))]
    for row in np.flatnonzero(crowded):
        # Many scores tie at the floor. Only k of them can be needed, so spare the sort the others.
        tied = np.flatnonzero(scores[row] == floor[row])
        winners = tie_keys(tied if column_items is None else column_items[tied]).argpartition(k)[:k]
        columns = np.concatenate([np.flatnonzero(scores[row] > floor[row]), tied[winners]])
        parts.append((np.full(len(columns), row), columns))
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
