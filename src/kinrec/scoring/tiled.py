"""`top_k` of `Terms`, a tile of items at a time, so that the scores never leave the processor's cache."""

import numpy as np
from scipy.sparse import csr_array, vstack

from kinrec.compiling import compiled
from kinrec.scoring.terms import Terms
from kinrec.scoring.topk import EXCLUDED, Top, tie_keys

ROWS = 512
"""The batch that suits a tile."""
_TILE = 1024
_LOWEST = np.finfo(np.float32).min
_ONE = np.uint64(1)
"""Unsigned indices spare Numba's check for negative ones."""
_BYTE_NUMBERS = np.uint64(0x0001020304050607)
"""Times a word whose byte n is 1, its top byte is n."""


def tiled_top(terms: Terms, k: int) -> Top:
    """Return what `top_k(terms.dense(), k)` would. A row's best are kept in order, which suits a small k."""
    n_items = len(terms.bias)
    sparse = vstack([csr_array((terms.rows, n_items), dtype=np.float32), *terms.sparse], format="csr")
    starts, places, values = _by_tile(sparse.indptr, sparse.indices, sparse.data, terms.rows, n_items)
    scores = np.full((terms.rows, k), EXCLUDED, dtype=np.float32)
    items, keys = np.zeros(scores.shape, dtype=np.int64), tie_keys(np.arange(n_items))
    space = np.zeros(terms.rows * _TILE, dtype=np.float32)
    for number, first in enumerate(range(0, n_items, _TILE)):
        bias, own = terms.bias[first : first + _TILE], slice(starts[number], starts[number + 1])
        tile = space[: terms.rows * len(bias)].reshape(terms.rows, -1)
        if terms.products:
            terms.multiply(slice(first, first + _TILE), tile)
        _sift(tile, not terms.products, places[own], values[own], bias, first, keys, scores, items)
    return Top.of_table(items, scores)


@compiled
def _by_tile(
    bounds: np.ndarray, items: np.ndarray, values: np.ndarray, n_rows: int, n_items: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort stacked matrices' entries by tile. Return where each tile's start, their places in it, values."""
    starts = np.zeros(n_items // _TILE + 3, dtype=np.int64)
    for item in items:
        starts[item // _TILE + 2] += 1
    for tile in range(1, len(starts)):
        starts[tile] += starts[tile - 1]
    places, moved = np.empty(len(items), dtype=np.uint32), np.empty(len(items), dtype=np.float32)
    for stacked in range(len(bounds) - 1):
        row = stacked % n_rows
        for entry in range(bounds[stacked], bounds[stacked + 1]):
            tile, column = items[entry] // _TILE, items[entry] % _TILE
            at = starts[tile + 1]
            starts[tile + 1] += 1
            places[at], moved[at] = row * min(_TILE, n_items - tile * _TILE) + column, values[entry]
    return starts, places, moved


@compiled
def _sift(
    tile: np.ndarray,
    blank: bool,
    places: np.ndarray,
    values: np.ndarray,
    bias: np.ndarray,
    first: int,
    keys: np.ndarray,
    scores: np.ndarray,
    items: np.ndarray,
) -> None:
    """Complete a tile's scores, and move those that earn a place into each row's `scores` and `items`.

    A `blank` tile holds zeros, and is left so. Where its bias alone earns no place, only `places` are read.
    """
    flat, last, width = tile.reshape(-1), scores.shape[1] - 1, np.uint32(len(bias))
    for entry in range(len(places)):
        flat[places[entry]] += values[entry]
    scanned = scores[:, last] <= (bias.max() if blank else np.inf)
    marks = np.zeros(_TILE, dtype=np.uint8)
    words = marks.view(np.uint64)
    for row in np.flatnonzero(scanned):
        floor = max(scores[row, last], _LOWEST)
        # This loop runs on vectors. The few marks are then found eight bytes at a time.
        for column in range(len(bias)):
            marks[column] = tile[row, column] + bias[column] >= floor
        for word in range(len(words)):
            marked = words[word]
            while marked:
                lowest = marked & (~marked + _ONE)
                marked ^= lowest
                at = np.uint64(8 * word) + (lowest * _BYTE_NUMBERS >> np.uint64(56))
                score = tile[row, at] + bias[at]
                if score >= scores[row, last]:
                    _offer(score, np.uint64(first) + at, np.uint64(row), keys, scores, items)
    if not blank:
        return
    for place in places:
        row_of, at = np.uint64(place // width), np.uint64(place % width)
        score, flat[place] = flat[place] + bias[at], 0
        if score >= scores[row_of, last] and not scanned[row_of]:
            _offer(score, np.uint64(first) + at, row_of, keys, scores, items)


@compiled
def _offer(
    score: float, item: np.uint64, row: np.uint64, keys: np.ndarray, scores: np.ndarray, items: np.ndarray
) -> None:
    """Put an item in its place in a row's list, given a score that is at least the list's last."""
    place = np.uint64(scores.shape[1] - 1)
    if score == scores[row, place] and keys[item] > keys[items[row, place]]:
        return
    while place and (
        score > scores[row, place - _ONE]
        or (score == scores[row, place - _ONE] and keys[item] < keys[items[row, place - _ONE]])
    ):
        scores[row, place], items[row, place] = scores[row, place - _ONE], items[row, place - _ONE]
        place -= _ONE
    scores[row, place], items[row, place] = score, item
