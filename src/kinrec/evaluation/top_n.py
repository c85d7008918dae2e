"""The top-n task: each user's list over all items against the held-out items that they like."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from kinrec.data.splits import Split
from kinrec.errors import KinrecError
from kinrec.progress import track
from kinrec.recommender.ranker import Selection
from kinrec.recommender.recommender import Recommender
from kinrec.scoring.metrics import list_metrics
from kinrec.scoring.scorer import Query
from kinrec.scoring.topk import Top, blocks


class Scores(NamedTuple):
    """One model's results on one split."""

    rows: pl.DataFrame
    """`user`, `domain`, then a column a metric. A reported figure is a column's mean within a domain."""
    overall: dict[str | None, dict[str, float]]
    """By domain, the metrics that are not means, such as coverage."""


class TopN:
    """Where there are domains, each has its own lists and its own figures."""

    def __init__(self, split: Split, ks: Sequence[int], known_items: bool) -> None:
        self.train, self.ks = split.train, ks
        self.targets, self.counts = _targets(split, known_items)

    def score(self, model: Recommender) -> Scores:
        rows, overall = [], {}
        for (domain,), targets in self.targets.sort("domain").group_by("domain", maintain_order=True):
            users, n_targets = np.unique(targets["user"].to_numpy(), return_counts=True)
            eligible = np.ones(self.train.n_items, dtype=bool)
            if domain is not None:
                eligible = (self.train.item_details["domain"] == domain).fill_null(False).to_numpy()
            top = self._lists(model, users, Selection(barred=np.flatnonzero(~eligible)))
            listed = pl.DataFrame({"user": users[top.rows], "item": top.items.astype(np.int32)})
            hit = listed.with_row_index().join(targets, on=["user", "item"], how="semi")["index"].sort()
            metrics = {}
            for k in self.ks:
                metrics |= list_metrics(top.rows[hit], top.ranks[hit], n_targets, k)
            who = {"user": self.train.users.labels.gather(users), "domain": targets["domain"][: len(users)]}
            rows.append(pl.DataFrame(who | metrics))
            overall[domain] = {
                f"coverage@{k}": len(np.unique(top.items[top.ranks <= k])) / max(1, int(eligible.sum()))
                for k in self.ks
            }
        return Scores(pl.concat(rows), overall)

    def _lists(self, model: Recommender, users: np.ndarray, selection: Selection) -> Top:
        return Top.joined(
            model.ranker.top(Query(users[block]), selection, max(self.ks)).shifted(block.start)
            for block in track(list(blocks(len(users), self.train.n_items)), "Scoring")
        )


def _targets(split: Split, known_items: bool) -> tuple[pl.DataFrame, dict[str, int]]:
    """Return the distinct pairs to find, and how many events each rule left out."""
    train, test = split.train, split.test
    events, _, _ = train.aligned(replace(test, events=test.liked_events))
    counts = {"test_events": len(test.events), "events_not_liked": len(test.events) - len(events)}

    def keep(reason: str, kept: pl.DataFrame) -> pl.DataFrame:
        counts[reason] = len(events) - len(kept)
        return kept

    events = keep("events_of_new_users", events.filter(pl.col("user") < train.n_users))
    events = keep("events_seen_in_training", events.join(train.events, on=["user", "item"], how="anti"))
    on_known_items = events.filter(pl.col("item") < train.n_items)
    if known_items:
        events = keep("events_on_new_items", on_known_items)
    else:
        counts["events_on_new_items_scored_as_misses"] = len(events) - len(on_known_items)
    if events.is_empty():
        raise KinrecError(
            "No held-out event can be scored: each is by a user absent from training, on an item that the "
            "user has already seen, or not a liking. Try another split."
        )
    domain = pl.lit(None, pl.String)
    if train.domains:
        # An item is judged in the domain that recommends it: the one that training knows it by.
        trained = pl.lit(train.item_details["domain"]).gather(
            pl.when(pl.col("item") < train.n_items).then("item")
        )
        domain = pl.coalesce(trained, "domain") if test.has("domain") else trained
    targets = events.select("user", "item", domain=domain).unique(
        ["user", "item"], keep="last", maintain_order=True
    )
    scored = targets["user"].n_unique()
    return targets, {
        "users_scored": scored,
        "users_not_scored": test.n_users - scored,
        "targets": len(targets),
    } | counts
