"""The next-item task: each held-out event against all items, given the events before it in its session."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.sessions import Sessions, describe_rule, session_rule
from kinrec.data.splits import Split
from kinrec.errors import KinrecError
from kinrec.evaluation.top_n import Scores
from kinrec.progress import log, track
from kinrec.recommender.ranker import Ranker, Selection
from kinrec.recommender.recommender import Recommender
from kinrec.scoring.metrics import discount, list_metrics
from kinrec.scoring.scorer import NO_USER, Query
from kinrec.scoring.topk import blocks, ranks_of


class NextItem:
    """Replays the held-out sessions. A model's weights stay frozen, but as it would live, it may look at any
    session, held out or not, that ended before the predicted one began. Figures are means over targets."""

    def __init__(self, split: Split, ks: Sequence[int], known_items: bool) -> None:
        train, self.ks = split.train, ks
        self.replay, rule = _all_events(split), session_rule(train)
        log.info("Held-out sessions: %s.", describe_rule(rule))
        if rule == "column":
            _warn_of_continued_sessions(self.replay)
        sessions = Sessions.of(self.replay, rule)
        targets, self.counts = _targets(split, self.replay, sessions, known_items)
        self.users = self.replay.users.labels.gather(targets["user"])
        self.rankable = (targets["item"] < train.n_items).to_numpy()
        targets = targets.filter(self.rankable)
        self.items = targets["item"].to_numpy()

        # As in `recommend`, an unknown user is a visitor and unknown recent items are skipped.
        users, session = targets["user"].to_numpy(), targets["session"].to_numpy()
        known = np.flatnonzero(sessions.items < train.n_items)
        items, bounds = (
            sessions.items[known],
            known.searchsorted([sessions.starts[session], targets["event"]]),
        )
        recent = [items[start:stop] for start, stop in bounds.T.tolist()]
        self.query = Query(np.where(users < train.n_users, users, NO_USER), recent, sessions.began[session])

    def score(self, model: Recommender) -> Scores:
        ranker = Ranker(model.scorer.replaying(self.replay))
        ranks, places = np.full(len(self.users), np.inf), np.flatnonzero(self.rankable)
        for block in track(list(blocks(len(self.query), model.data.n_items)), "Scoring"):
            scores = ranker.scores(self.query[block], Selection(exclude="recent"))
            ranks[places[block]] = ranks_of(scores, self.items[block])
        metrics: dict[str, np.ndarray] = {}
        for k in self.ks:
            at_k = list_metrics(np.arange(len(ranks)), ranks, np.ones(len(ranks), dtype=np.int64), k)
            metrics |= {f"{name}@{k}": at_k[f"{name}@{k}"] for name in ("recall", "mrr", "ndcg")}
        rows = self.users.to_frame("user").with_columns(domain=pl.lit(None, pl.String))
        return Scores(rows.with_columns(**metrics, ndcg=discount(ranks)), {})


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


def _targets(
    split: Split, replay: Dataset, sessions: Sessions, known_items: bool
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Return the events to predict in order of time, and how many events each rule left out."""
    session = np.repeat(np.arange(len(sessions)), np.diff(sessions.starts))
    events = (
        replay.liked_events.select("user", "item", "tested")[sessions.event_rows]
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
    for reason, rule in (rules | {"events_on_new_items": new_item} if known_items else rules).items():
        counts[reason] = events.select(rule.sum()).item()
        events = events.filter(~rule)
    if events.is_empty():
        raise KinrecError(
            "No held-out event can be scored: each opens its session, repeats an item in it, or is not a "
            "liking. Set a longer session_gap or session_period, or try another split."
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
