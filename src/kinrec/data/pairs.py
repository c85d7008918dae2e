"""Each user-item pair's latest event."""

import numpy as np
import polars as pl


def latest_of_pairs(events: pl.DataFrame) -> pl.DataFrame:
    """Keep each pair's last row, grouped by user and otherwise in order.

    Two sorts of plain integers are several times quicker than a hash table too large for the cache.
    """
    users, rows = _in_order(events["user"].to_numpy())
    items, places = _in_order(events["item"].to_numpy()[rows])
    owners, last = users[places], np.ones(len(rows), dtype=bool)
    last[places[:-1][(items[:-1] == items[1:]) & (owners[:-1] == owners[1:])]] = False
    return events[rows[last]]


def _in_order(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys sorted stably, and where each stood."""
    packed = np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys)))
    return (packed >> 32).astype(np.int32), packed.astype(np.uint32)
