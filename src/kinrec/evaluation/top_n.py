"""The top-n task: each user's list over all items against the held-out items that they like."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from kinrec.data.splits import Split
from kinrec.evaluation.slices import SliceScores, slices
from kinrec.evaluation.targets import top_n_targets
from kinrec.progress import track
from kinrec.recommender.ranker import Selection
from kinrec.recommender.recommender import Recommender
from kinrec.scoring.metrics import list_metrics, target_aucs
from kinrec.scoring.scorer import Query
from kinrec.scoring.topk import Top, blocks, top_k


class Scores(NamedTuple):
    """One model's results on one split."""

    rows: pl.DataFrame
    """`user`, `domain`, then a column a metric. A reported figure is a column's mean within a domain."""
    overall: dict[str | None, dict[str, float]]
    """By domain, the metrics that are not means, such as coverage."""
    slices: Sequence[SliceScores] = ()


class TopN:
    """Where there are domains, each has its own lists and its own figures."""

    def __init__(self, split: Split, ks: Sequence[int], known_items: bool) -> None:
        self.train, self.ks = split.train, ks
        # A model may not look past its training events, such as at friendships that were made later.
        last = split.train.events["time"].to_physical().last() if split.train.has("time") else None
        self.until = last + 1 if isinstance(last, int) else None
        targets, self.counts = top_n_targets(split, known_items)
        members = slices(targets, split.train, split.train.aligned(split.test)[0]["item"])
        self.slice_names = list(members)
        self.targets = targets.with_columns(**members).sort("domain", "user", "item")

    def score(self, model: Recommender) -> Scores:
        rows, overall, sliced = [], {}, []
        for (domain,), targets in self.targets.group_by("domain", maintain_order=True):
            items = np.arange(self.train.n_items)
            if domain is not None:
                items = items[(self.train.item_details["domain"] == domain).fill_null(False).to_numpy()]
            top, found = self._ranked(model, targets, items)
            rows.append(self._by_user(found))
            overall[domain] = {
                f"coverage@{k}": len(np.unique(top.items[top.ranks <= k])) / max(1, len(items))
                for k in self.ks
            }
            for name in self.slice_names:
                if len(part := found.filter(name)):
                    means = self._by_user(part).drop("user", "domain").mean().row(0, named=True)
                    sliced.append(SliceScores(domain, name, part["user"].n_unique(), len(part), means))
        return Scores(pl.concat(rows), overall, sliced)

    def _ranked(
        self, model: Recommender, targets: pl.DataFrame, items: np.ndarray
    ) -> tuple[Top, pl.DataFrame]:
        """Return the users' lists among `items`, and `targets` with their `auc` and `rank`, if listed."""
        users, starts = np.unique(targets["user"].to_numpy(), return_index=True)
        columns = np.searchsorted(items, targets["item"].to_numpy())
        # New items have the highest indices, so they come last among a user's targets. Their AUC stays zero.
        ends = starts + np.add.reduceat(columns < len(items), starts)
        tops, aucs = [], np.zeros(len(targets))
        for block in track(list(blocks(len(users) if len(items) else 0, self.train.n_items)), "Scoring"):
            until = None if self.until is None else np.full(len(users[block]), self.until)
            scores = model.ranker.scores(Query(users[block], until=until), Selection())
            if len(items) < self.train.n_items:
                scores = scores.take(items, axis=1)
            tops.append(top_k(scores, max(self.ks), items).shifted(block.start))
            for row, start, end in zip(scores, starts[block].tolist(), ends[block].tolist(), strict=True):
                if start < end:
                    aucs[start:end] = target_aucs(row, columns[start:end])
        top = Top.joined(tops)
        listed = pl.DataFrame(
            {"user": users[top.rows], "item": top.items.astype(np.int32), "rank": top.ranks}
        )
        return top, targets.with_columns(auc=aucs).join(listed, on=["user", "item"], how="left")

    def _by_user(self, found: pl.DataFrame) -> pl.DataFrame:
        """Turn ranked targets of one domain into a row of metrics a user."""
        found = found.sort("user", "rank", "item")
        users, rows, counts = np.unique(found["user"].to_numpy(), return_inverse=True, return_counts=True)
        hit, ranks = found["rank"].is_not_null().to_numpy(), found["rank"].drop_nulls().to_numpy()
        metrics: dict[str, np.ndarray] = {}
        for k in self.ks:
            metrics |= list_metrics(rows[hit], ranks, counts, k)
        who = {"user": self.train.users.labels.gather(users), "domain": found["domain"][: len(users)]}
        return pl.DataFrame(who | metrics | {"auc": np.bincount(rows, found["auc"].to_numpy()) / counts})
