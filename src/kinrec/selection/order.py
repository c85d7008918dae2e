"""What a data set says of the order in which things happened."""

import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.splits import default_method

_SORTED = 0.45
"""How far from a half the share of rising steps must be for rows to count as sorted."""


def has_sessions(data: Dataset) -> bool:
    """Say whether the user marked sessions, as opposed to times that merely allow a guess."""
    return data.has("session") or bool(data.options.session_gap or data.options.session_period)


def has_order(data: Dataset) -> bool:
    return data.has("session") or default_method(data) == "time"


def rows_may_be_a_clock(data: Dataset) -> bool:
    """A log with no times is often oldest first all the same. One that is sorted by item is not."""
    if has_order(data):
        return False
    pairs = data.events.select("user", "item").sort("user", maintain_order=True)
    steps = pairs.with_columns(last=pl.col("item").shift()).filter(
        pl.col("user").diff() == 0, pl.col("item") != pl.col("last")
    )
    ids = data.items.text
    for key in pl.Series(range(len(ids))), ids.rank(), ids.cast(pl.Float64, strict=False):
        rising = (key.gather(steps["item"]) > key.gather(steps["last"])).mean()
        if isinstance(rising, float) and abs(rising - 0.5) > _SORTED:
            return False
    return True
