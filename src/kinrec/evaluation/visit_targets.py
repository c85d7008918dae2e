"""Which events of the held-out sessions a model is asked to predict, in the training part's indices."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.sessions import Sessions, session_rule
from kinrec.data.splits import Split
from kinrec.errors import KinrecError
from kinrec.evaluation.targets import nothing_to_score, of_type
from kinrec.progress import log
from kinrec.scoring.scorer import NO_USER, Query


@dataclass(frozen=True, eq=False)
class NextItemTargets:
    """The events to predict, in order of time."""

    replay: Dataset
    """Training and held-out events together, for `Scorer.replaying`."""
    events: pl.DataFrame
    """Every target's `user` and `item`, in the indices of `replay`."""
    rankable: np.ndarray
    """Which of `events` are on items known to training. No model can find the others."""
    query: Query
    """A row for each rankable target."""
    items: np.ndarray
    """The answer to each row of `query`."""
    counts: dict[str, int]
    """How many events each rule left out."""


def next_item_targets(split: Split, known_items: bool, target: str | None = None) -> NextItemTargets:
    """With `target`, an item is predicted only in the sessions that have an event of that type on it."""
    train, replay, rule = split.train, _all_events(split), session_rule(split.train)
    if rule == "column":
        _warn_of_continued_sessions(replay)
    sessions = Sessions.of(replay, rule)
    events, counts = _session_targets(split, replay, sessions, known_items, target)
    rankable = (events["item"] < train.n_items).to_numpy()
    asked = events.filter(rankable)

    # As in `recommend`, an unknown user is a visitor and unknown recent items are skipped.
    users, session = asked["user"].to_numpy(), asked["session"].to_numpy()
    known = np.flatnonzero(sessions.items < train.n_items)
    items, bounds = sessions.items[known], known.searchsorted([sessions.starts[session], asked["event"]])
    recent = [items[start:stop] for start, stop in bounds.T.tolist()]
    query = Query(np.where(users < train.n_users, users, NO_USER), recent, sessions.began[session])
    return NextItemTargets(
        replay, events.select("user", "item"), rankable, query, asked["item"].to_numpy(), counts
    )


def _all_events(split: Split) -> Dataset:
    """Return all events in the training part's indices, with `tested` marking those of the test part."""
    joined = split.train
    for name, part in ("validation", split.valid), ("test", split.test):
        if part is None:
            continue
        for column in "time", "session":
            if split.train.has(column) and not part.has(column):
                raise KinrecError(
                    f"The training events have a {column} column, so the {name} set needs one too."
                )
        events = part.events.select(column for column in part.events.columns if split.train.has(column))
        joined = joined.joined(replace(part, events=events.with_columns(tested=part is split.test)))
    if split.rows is not None and not joined.has("time"):
        return replace(joined, events=joined.events[np.argsort(split.rows)])  # The rows are the clock.
    return joined


def _warn_of_continued_sessions(replay: Dataset) -> None:
    tested = pl.col("tested").fill_null(False)
    sides = replay.events.drop_nulls("session").group_by("user", "session").agg(both=tested.n_unique() > 1)
    if continued := sides["both"].sum():
        log.warning(
            f"{continued:,} test sessions share a user and a session id with other events, and are taken to "
            "continue them. If each file numbers its sessions afresh, make the ids distinct."
        )


def _session_targets(
    split: Split, replay: Dataset, sessions: Sessions, known_items: bool, target: str | None
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Return the events to predict in order of time, and how many events each rule left out."""
    session = np.repeat(np.arange(len(sessions)), np.diff(sessions.starts))
    events = (
        replay.liked_events.select("user", "item", "tested", wanted=of_type(split.test, target))[
            sessions.event_rows
        ]
        .with_columns(session=session, began=sessions.began[session], event=pl.int_range(pl.len()))
        .with_columns(
            opens=pl.col("session").is_first_distinct(),
            repeats=~pl.col("item").is_first_distinct().over("session"),
        )
        .filter("tested")
    )
    counts = {"test_events": len(split.test.events), "events_not_liked": len(split.test.events) - len(events)}
    new_item = pl.col("item") >= split.train.n_items
    rules = {"events_opening_a_session": pl.col("opens"), "events_repeated_in_a_session": pl.col("repeats")}
    if target is not None:
        # A purchase usually follows a view of the item, so it is the view that has to be foreseen.
        rules["events_of_other_types"] = ~pl.col("wanted")
        events = events.with_columns(pl.col("wanted").any().over("session", "item"))
    for reason, rule in (rules | {"events_on_new_items": new_item} if known_items else rules).items():
        counts[reason] = events.select(rule.sum()).item()
        events = events.filter(~rule)
    if events.is_empty():
        raise nothing_to_score(
            counts, target, "Set a longer session_gap or session_period, or try another split."
        )
    if not known_items:
        counts["events_on_new_items_scored_as_misses"] = events.select(new_item.sum()).item()
    scored = {
        "targets": len(events),
        "sessions_scored": events["session"].n_unique(),
        "users_scored": events["user"].n_unique(),
        "targets_of_new_users": int((events["user"] >= split.train.n_users).sum()),
    }
    return events.sort("began", "event"), scored | counts
