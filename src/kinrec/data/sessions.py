"""Cuts each user's events into visits, and finds the visits that had ended by a given time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.options import seconds

NOW = np.iinfo(np.int64).max
"""A time by which every session has ended."""

_PERIODS = {"day": "1d", "week": "1w", "month": "1mo"}
_DEFAULT_RULES = ("30m", "day", "week", "month")
_MOST_SESSIONS_PER_EVENT = 2 / 3


class History(NamedTuple):
    """Earlier events of a batch of people, flat and sorted by row."""

    rows: np.ndarray
    items: np.ndarray
    ages: np.ndarray
    """How many of the row's events came later."""


@dataclass(frozen=True, eq=False)
class Sessions:
    """The liked events of a data set by session. Sessions are numbered by user, then by when they ended."""

    items: np.ndarray
    """Each session's items in turn, oldest first."""
    event_rows: np.ndarray
    """Where each of `items` stands in `liked_events`."""
    starts: np.ndarray
    """Session s is `items[starts[s]:starts[s + 1]]`."""
    users: np.ndarray
    began: np.ndarray
    """In µs. Where events have no time, their row numbers are the clock."""
    ended: np.ndarray

    @classmethod
    def of(cls, data: Dataset, rule: str, n_items: int | None = None) -> Self:
        """Cut `data` by a rule from `session_rule`, keeping only the first `n_items` items if given."""
        events = _numbered(data.liked_events, rule)
        if n_items is not None:
            events = events.filter(pl.col("item") < n_items)
        events = events.sort("user", "ended", "number", maintain_order=True)
        starts = np.flatnonzero(np.diff(events["number"].to_numpy(), prepend=-1, append=-2))
        heads = events.select(pl.col("user", "began", "ended").gather(starts[:-1]))
        return cls(
            events["item"].to_numpy(), events["row"].to_numpy(), starts, *map(pl.Series.to_numpy, heads)
        )

    def __len__(self) -> int:
        return len(self.users)

    def latest(self, users: np.ndarray, until: np.ndarray) -> np.ndarray:
        """Return each user's last session that ended strictly before `until`, or -1."""
        first, stop = self._timeline.before(users, until)
        return np.where(stop > first, stop - 1, -1)

    def last_items(self, sessions: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the last `most` items of each session, flat, and how many each has. Session -1 is empty."""
        stops = self.starts[sessions + 1]
        lengths = np.clip(stops - self.starts[sessions], 0, most)
        return self.items[ranges(stops - lengths, lengths)], lengths

    def history(self, users: np.ndarray, until: np.ndarray, most: int) -> History:
        """Return each user's last `most` events in the sessions that ended strictly before `until`."""
        first, stop = (self.starts[sessions] for sessions in self._timeline.before(users, until))
        lengths = np.minimum(stop - first, most)
        rows, events = np.repeat(np.arange(len(users)), lengths), ranges(stop - lengths, lengths)
        return History(rows, self.items[events], stop[rows] - 1 - events)

    @cached_property
    def _timeline(self) -> "Timeline":
        return Timeline(self.users, self.ended)


class Timeline:
    """An index on records that are sorted by owner, then by time."""

    def __init__(self, owners: np.ndarray, times: np.ndarray) -> None:
        # An owner and a time do not fit in one integer. An owner and a time's rank do.
        self._times, ranks = np.unique(times, return_inverse=True)
        self._keys = self._first_keys(owners) + ranks

    def before(self, owners: np.ndarray, until: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and the stop of each owner's records from strictly before `until`."""
        first = self._first_keys(owners)
        return self._keys.searchsorted(first), self._keys.searchsorted(
            first + self._times.searchsorted(until)
        )

    def _first_keys(self, owners: np.ndarray) -> np.ndarray:
        return owners.astype(np.int64) * len(self._times)


def dated_links(data: Dataset) -> pl.DataFrame:
    """Return `data.links` with `since` in µs. Without a time, or events with times, a link always held."""
    always, dated = np.iinfo(np.int64).min, "time" in data.links.columns and data.has("time")
    since = pl.col("time").dt.epoch("us").fill_null(always) if dated else pl.lit(always, pl.Int64)
    return data.links.with_columns(since=since)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return arange(start, start + length) for each pair, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)


def session_rule(data: Dataset) -> str:
    """Say how to cut `data`: by a gap such as `30m`, by a period, by its `column`, or one session a `user`.

    The default is the finest of `_DEFAULT_RULES` whose sessions hold one and a half events on average.
    """
    if asked := data.options.session_gap or data.options.session_period:
        return asked
    if data.has("session"):
        return "column"
    for rule in _DEFAULT_RULES if data.has("time") else ():
        if session_numbers(data.events, rule).n_unique() <= _MOST_SESSIONS_PER_EVENT * len(data.events):
            return rule
    return "user"


def with_rule(data: Dataset, rule: str) -> Dataset:
    """Return `data` with `rule` in its options, so that a part cut from it does not choose another."""
    if rule in ("column", "user"):
        return data
    option: dict[str, Any] = {"session_period" if rule in _PERIODS else "session_gap": rule}
    return replace(data, options=replace(data.options, **option))


def describe_rule(rule: str) -> str:
    if rule == "column":
        return "from the session column"
    if rule == "user":
        return "one for each user's whole history"
    return f"one for each calendar {rule}" if rule in _PERIODS else f"cut at silences over {rule}"


def session_numbers(events: pl.DataFrame, rule: str) -> pl.Series:
    """Return each event's session, named by the row of the session's first event."""
    return _numbered(events, rule)["number"]


def _numbered(events: pl.DataFrame, rule: str) -> pl.DataFrame:
    row, clock = pl.col("row"), pl.col("clock")
    time = pl.col("time").dt.epoch("us").backward_fill() if "time" in events.columns else row
    events = events.with_columns(row=pl.int_range(pl.len())).with_columns(clock=time)
    if rule == "column":
        visit = pl.col("session")
        if events["session"].has_nulls():
            visit = pl.struct(visit, gaps=pl.when(visit.is_null()).then(_silences(_DEFAULT_RULES[0])))
    elif rule == "user":
        visit = pl.col("user")
    elif rule in _PERIODS:
        visit = pl.col("time").dt.truncate(_PERIODS[rule])
    else:
        visit = _silences(rule)
    return events.with_columns(visit=visit).select(
        "row",
        "user",
        "item",
        number=row.min().over("user", "visit"),
        began=clock.min().over("user", "visit"),
        ended=clock.max().over("user", "visit"),
    )


def _silences(gap: str) -> pl.Expr:
    """Count the user's silences longer than `gap` before each event."""
    return (pl.col("clock").diff() > seconds(gap) * 1e6).fill_null(False).cum_sum().over("user")
