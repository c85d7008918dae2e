"""Ways to hold events out of training."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.sessions import describe_rule, session_numbers, session_rule, with_rule
from kinrec.errors import KinrecError, unknown
from kinrec.progress import log

METHODS = ("time", "last", "random", "folds")
FOLDS = 5
TEST_SHARE = 1 / FOLDS
_USUAL_SHARES = TEST_SHARE / 4, 1 / 2


@dataclass(frozen=True)
class Split:
    """Each part is in its own indices, so the training part knows nothing of the others."""

    train: Dataset
    test: Dataset
    valid: Dataset | None
    description: str
    rows: np.ndarray | None = None
    """Where the training events, then the test events, stood in the log that they were cut from."""


def default_method(data: Dataset) -> str:
    return "time" if data.has("time") and data.events["time"].drop_nulls().n_unique() > 1 else "random"


def split(data: Dataset, method: str, seed: int = 0) -> list[Split]:
    """Return five splits for `folds`, and one for any other method."""
    match method:
        case "time":
            return [_by_time(data)]
        case "last":
            held = data.events.select(pl.col("user").is_last_distinct() & ~pl.col("user").is_first_distinct())
            order = "time" if data.has("time") else "the order of the rows"
            return [_cut(data, held.to_series().to_numpy(), f"each user's last event, by {order}")]
        case "random":
            return [_cut(data, _folds(data, seed) == 0, f"a random {TEST_SHARE:.0%} of the user-item pairs")]
        case "folds":
            folds, description = _folds(data, seed), f"{FOLDS} random folds of the user-item pairs"
            return [_cut(data, folds == fold, description) for fold in range(FOLDS)]
    raise unknown("split", method, METHODS)


def split_sessions(data: Dataset, method: str, seed: int = 0) -> list[Split]:
    """Like `split`, but no session is on both sides."""
    rule = session_rule(data)
    if rule == "user" and method in ("time", "last"):
        return split(data, method)  # A whole history is no visit: its end is predicted from its start.
    data, first_row = with_rule(data, rule), session_numbers(data.events, rule)
    cut = f"(sessions: {describe_rule(rule)})"
    match method:
        case "time":
            late, time = _latest_events(data)
            held, description = late[first_row], f"the sessions begun from {time} UTC on {cut}"
            if overhang := np.count_nonzero(late & ~held):
                description += f"; {overhang:,} later events of sessions then under way are not used"
            return [_cut(data, held, description, kept=~late)]
        case "last":
            number = pl.col("number")
            is_last = ((number == number.max()) & (number > number.min())).over("user")
            held = data.events.with_columns(first_row).select(is_last).to_series().to_numpy()
            return [_cut(data, held, f"each user's last session {cut}")]
        case "random":
            held = _random_folds(first_row.to_numpy(), seed) == 0
            return [_cut(data, held, f"a random {TEST_SHARE:.0%} of the sessions {cut}")]
        case "folds":
            folds = _random_folds(first_row.to_numpy(), seed)
            return [
                _cut(data, folds == n, f"{FOLDS} random folds of the sessions {cut}") for n in range(FOLDS)
            ]
    raise unknown("split", method, METHODS)


def with_friends_so_far(data: Dataset) -> Dataset:
    """Leave out the friendships that were made after the last event."""
    if data.friends is None or "time" not in data.friends.columns or not data.has("time"):
        return data
    later = pl.col("time") > pl.lit(data.events["time"]).max()
    return replace(data, friends=data.friends.filter(~later.fill_null(False)))


def just_after(data: Dataset, rows: int) -> np.ndarray | None:
    """Return a query's `until` for `rows` people who ask right after the last event, where times tell."""
    last = data.events["time"].to_physical().max() if data.has("time") else None
    return np.full(rows, last + 1) if isinstance(last, int) else None


def pair_numbers(events: pl.DataFrame) -> np.ndarray:
    """Number each event's user-item pair, from 0 up in order of user and item."""
    keys = events["user"].to_numpy().astype(np.int64) << 32 | events["item"].to_numpy()
    return np.unique(keys, return_inverse=True)[1]


def in_own_ids(data: Dataset, events: pl.DataFrame) -> pl.DataFrame:
    """Return some of the events of `data` with the user's ids in the place of indices."""
    return events.with_columns(
        user=data.users.labels.gather(events["user"]), item=data.items.labels.gather(events["item"])
    )


def _by_time(data: Dataset) -> Split:
    held, time = _latest_events(data)
    return _cut(data, held, f"all events from {time} UTC on")


def _latest_events(data: Dataset) -> tuple[np.ndarray, str]:
    """Return which events a split by time holds out, and from when."""
    if default_method(data) != "time":
        raise KinrecError(
            "A split by time needs events with different times. Use the split 'random' or 'last'."
        )
    times = data.events["time"].drop_nulls()
    # Events at the same time stay together, and the first of them always train.
    position = max(int(len(times) * (1 - TEST_SHARE)), times.search_sorted(times[:1], side="right")[0])
    cut = times[position : position + 1]
    held = (data.events["time"] >= cut).fill_null(False).to_numpy()
    if not _USUAL_SHARES[0] <= held.mean() <= _USUAL_SHARES[1]:
        log.warning(
            f"So many events share a time, or have none, that the split by time holds out {held.sum():,} of "
            f"{len(held):,}. Consider the split 'random' or 'last'."
        )
    return held, cut.dt.to_string("%F %T")[0]


def _folds(data: Dataset, seed: int) -> np.ndarray:
    """Return each event's fold. A pair's repeats share one, or a held-out pair would be trained on."""
    return _random_folds(pair_numbers(data.events), seed)


def _random_folds(keys: np.ndarray, seed: int) -> np.ndarray:
    """Return a fold for each key. Equal keys share one."""
    distinct, position = np.unique(keys, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(distinct)) % FOLDS)[position]


def _cut(data: Dataset, held: np.ndarray, description: str, kept: np.ndarray | None = None) -> Split:
    kept = ~held if kept is None else kept
    if not kept.any() or not held.any():
        raise KinrecError(f"There are too few events to hold out {description}.")
    rows = np.concatenate([np.flatnonzero(kept), np.flatnonzero(held)])
    return Split(data.take(kept), data.take(held), None, description, rows)
