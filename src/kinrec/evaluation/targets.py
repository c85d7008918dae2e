"""Which held-out events a model is asked to find, in the training part's indices."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.sessions import Sessions, session_rule
from kinrec.data.splits import Split
from kinrec.errors import KinrecError
from kinrec.progress import log
from kinrec.scoring.scorer import NO_USER, Query


def top_n_targets(
    split: Split, known_items: bool, target: str | None = None
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Return the distinct pairs to find (`user`, `item`, `domain`), and how many events each rule left out.

    Items absent from training have indices from `train.n_items` up. `target` is the event type that counts.
    """
    train, test = split.train, split.test
    events, _, _ = train.aligned(replace(test, events=test.liked_events))
    counts = {"test_events": len(test.events), "events_not_liked": len(test.events) - len(events)}

    def keep(reason: str, kept: pl.DataFrame) -> pl.DataFrame:
        counts[reason] = len(events) - len(kept)
        return kept

    if target is not None:
        events = keep("events_of_other_types", events.filter(of_type(test, target)))
    events = keep("events_of_new_users", events.filter(pl.col("user") < train.n_users))
    events = keep("events_seen_in_training", events.join(train.events, on=["user", "item"], how="anti"))
    on_known_items = events.filter(pl.col("item") < train.n_items)
    if known_items:
        events = keep("events_on_new_items", on_known_items)
    else:
        counts["events_on_new_items_scored_as_misses"] = len(events) - len(on_known_items)
    if events.is_empty():
        hint = "Try another split."
        if counts["events_of_new_users"] and (np.diff(train.seen.indptr) <= 1).all():
            hint = "A user needs two items, one to learn from and one to find."
        raise _nothing_to_score(counts, target, hint)
    if train.domains and not test.has("domain") and len(events) > len(on_known_items):
        raise KinrecError(
            "The test set has new items but no domain column, so no domain can count them as misses. "
            "Add the column, or leave them out with --known-items."
        )
    targets = _pairs(events, train)
    scored = targets["user"].n_unique()
    return targets, {
        "users_scored": scored,
        "users_not_scored": test.n_users - scored,
        "targets": len(targets),
    } | counts


def newcomer_targets(split: Split, known_items: bool, target: str | None = None) -> pl.DataFrame:
    """Return the pairs that `top_n_targets` leaves out because their users are absent from training."""
    train, test = split.train, split.test
    events, _, _ = train.aligned(replace(test, events=test.liked_events))
    events = events.filter(pl.col("user") >= train.n_users, of_type(test, target))
    return _pairs(events.filter(pl.col("item") < train.n_items) if known_items else events, train)


def _pairs(events: pl.DataFrame, train: Dataset) -> pl.DataFrame:
    domain = pl.lit(None, pl.String)
    if train.domains:
        # An item is judged in the domain that recommends it: the one that training knows it by.
        trained = pl.lit(train.item_details["domain"]).gather(
            pl.when(pl.col("item") < train.n_items).then("item")
        )
        domain = pl.coalesce(trained, "domain") if "domain" in events.columns else trained
    return events.select("user", "item", domain=domain).unique(
        ["user", "item"], keep="last", maintain_order=True
    )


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
        raise _nothing_to_score(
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


def of_type(test: Dataset, target: str | None) -> pl.Expr:
    """Pick out the events of the type `target`, or all of them for None."""
    if target is not None and not test.has("event"):
        raise KinrecError(f"The held-out events have no types, so none is '{target}'. Add an event column.")
    return pl.lit(True) if target is None else pl.col("event").eq_missing(target)


def _nothing_to_score(counts: dict[str, int], target: str | None, hint: str) -> KinrecError:
    causes = {
        "events_not_liked": "not liked",
        "events_of_other_types": f"not of the type '{target}'",
        "events_of_new_users": "by users absent from training",
        "events_seen_in_training": "on items that the user saw in training",
        "events_opening_a_session": "first in their session",
        "events_repeated_in_a_session": "repeated in their session",
        "events_on_new_items": "on items absent from training",
    }
    found = "; ".join(f"{counts[name]:,} {words}" for name, words in causes.items() if counts.get(name))
    return KinrecError(f"No held-out event can be scored ({found}). {hint}")
