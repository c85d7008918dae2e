"""Counts of likings, whole or fading with age."""

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.pairs import latest_of_pairs

_DAY = 86_400e6
_COUNT_PRIOR, _FADED_PRIOR = 3, 0.3  # keep a rare item's bias from swinging on one liking


def faded_counts(data: Dataset, half_life: float | None = None) -> np.ndarray:
    """Count each item's likings, each losing half its weight in `half_life` days, or in the usual time."""
    likings = _likings(data)
    ages = likings["age"].to_numpy()
    weights = 0.5 ** (ages / (half_life or _half_life_for(ages)))
    return np.bincount(likings["item"].to_numpy(), weights, data.n_items).astype(np.float32)


def usual_half_life(data: Dataset) -> float:
    return _half_life_for(_likings(data)["age"].to_numpy())


def item_bias(data: Dataset, popularity: float, recency: float = 0.0) -> np.ndarray:
    """Return popularity·ln(count) + recency·ln(faded count / count) for each item."""
    log_counts = np.log(data.popularity + _COUNT_PRIOR, dtype=np.float32)
    bias = popularity * log_counts
    if recency and _is_timed(data):
        bias += recency * (np.log(faded_counts(data) + _FADED_PRIOR) - log_counts)
    return bias


def relative_popularity(data: Dataset, most: float) -> np.ndarray:
    """Return each item's count, scaled so that the highest is `most`. A small one breaks ties."""
    return (most * data.popularity / max(data.popularity.max(), 1)).astype(np.float32)


def _half_life_for(ages: np.ndarray) -> float:
    if not len(ages):
        return 1.0
    # Clipped, so that a stray date in the far past does not set the pace.
    typical = np.minimum(ages, np.quantile(ages, 0.99, method="lower")).mean()
    return float(f"{typical / 10:.3g}") or 1.0


def _is_timed(data: Dataset) -> bool:
    return data.has("time") and data.liked_events["time"].is_not_null().any()


def _likings(data: Dataset) -> pl.DataFrame:
    """Return each liking's item and its age in days."""
    if not _is_timed(data):
        return pl.DataFrame({"item": data.liked.indices, "age": np.zeros(data.liked.nnz)})
    timed = data.liked_events.select("user", "item", "time").drop_nulls()
    latest = latest_of_pairs(timed)
    time = pl.col("time").dt.epoch("us")
    # Now is nearly the last time, so that a stray date in the far future does not make all else old.
    now = time.quantile(0.999, "lower")
    return latest.select("item", age=(now - time).clip(lower_bound=0) / _DAY)
