"""The top-n task: each user's list over all items against the held-out items that they like."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from kinrec.data.ids import Ids
from kinrec.data.splits import Split, just_after, with_friends_so_far
from kinrec.evaluation.scores import SAMPLE_LENGTH, Case, Scores, curve, sampled, spread, titles
from kinrec.evaluation.slices import slices
from kinrec.evaluation.targets import newcomer_targets, top_n_targets
from kinrec.recommender.people import query_of
from kinrec.recommender.ranker import Selection
from kinrec.recommender.recommender import Recommender
from kinrec.scoring.metrics import list_metrics, target_aucs
from kinrec.scoring.scorer import NO_USER
from kinrec.scoring.topk import Top, by_blocks, top_k


class TopN:
    """Where there are domains, each has its own lists and its own figures."""

    def __init__(self, split: Split, ks: Sequence[int], known_items: bool, target: str | None = None) -> None:
        self.ks, self.known_items, self.target = ks, known_items, target
        # A model may not look past its training events, such as at friendships that were made later.
        self.train = train = with_friends_so_far(split.train)
        self.split = replace(split, train=train)
        test_events, self.users, self.items = train.aligned(split.test)
        scored, self.counts = top_n_targets(split, known_items, target)
        newcomers = newcomer_targets(split, known_items, target).join(
            scored.select("domain").unique(), on="domain", how="semi", nulls_equal=True
        )
        self.targets = pl.concat([scored, newcomers]).sort("domain", "user", "item")
        self.slices = slices(self.targets, train, test_events["item"])
        self.known_user = pl.col("user") < train.n_users
        """New users count in their own slice, and in no other figure."""

    @staticmethod
    def metrics(ks: Sequence[int]) -> list[str]:
        names = "precision", "recall", "hit", "map", "mrr", "ndcg"
        return [f"{name}@{k}" for k in ks for name in names] + ["auc"]

    def score(self, model: Recommender) -> Scores:
        return self.judged(*self._ranked(model, self.targets, with_auc=True), self.items)

    def rows(self, model: Recommender, metric: str) -> pl.DataFrame:
        ranked = self._ranked(model, self.targets.filter(self.known_user), with_auc=metric == "auc")
        return self._by_user(_found(*ranked), self.train.users.labels).drop("targets")

    def judged(self, listed: pl.DataFrame, targets: pl.DataFrame, items: Ids) -> Scores:
        """Score lists (`domain`, `user`, `item`, `rank`) of `items` on `targets`, with any `auc`."""
        found = _found(listed, targets)
        sliced = pl.concat(
            self._by_user(found.filter(member), self.users.keys).with_columns(slice=pl.lit(name))
            for name, member in self.slices.items()
        )
        found, listed = found.filter(self.known_user), listed.filter(self.known_user)
        sizes = {domain: len(self._items_in(domain)) for domain in found["domain"].unique()}
        overall: dict[str | None, dict[str, float]] = {}
        overall[None] = spread(listed, self.train, self.ks, sum(sizes.values()))
        for domain in sizes.keys() - {None}:
            overall[domain] = spread(listed.filter(domain=domain), self.train, self.ks, sizes[domain])
        return Scores(
            self._by_user(found, self.train.users.labels).drop("targets"),
            overall,
            sliced,
            curve(*_hits(found)[1:], min(max(self.ks), self.train.n_items)),
            [self._sample(listed, wanted, items) for wanted in self._sample_targets],
        )

    @property
    def cases(self) -> list[Case]:
        cases = []
        for wanted in self._sample_targets:
            past = self.train.events.filter(user=wanted["user"][0])["item"].unique(maintain_order=True)
            history, targets = (titles(items, self.items, self.train) for items in (past, wanted["item"]))
            cases.append(Case(wanted["domain"][0], history, targets))
        return cases

    @cached_property
    def _sample_targets(self) -> list[pl.DataFrame]:
        lists = self.targets.filter(self.known_user).select("user", "domain").unique(maintain_order=True)
        return [
            self.targets.filter(_of_list(*lists.row(row))) for row in sampled(np.arange(len(lists))).tolist()
        ]

    def _sample(self, listed: pl.DataFrame, wanted: pl.DataFrame, items: Ids) -> list[tuple[str, bool]]:
        own = listed.filter(_of_list(wanted["user"][0], wanted["domain"][0]))
        first = own.sort("rank")["item"].head(SAMPLE_LENGTH)
        return list(zip(titles(first, items, self.train), first.is_in(wanted["item"].implode()), strict=True))

    def _items_in(self, domain: str | None) -> np.ndarray:
        if domain is None:
            return np.arange(self.train.n_items)
        return np.flatnonzero((self.train.item_details["domain"] == domain).fill_null(False).to_numpy())

    def _ranked(
        self, model: Recommender, targets: pl.DataFrame, with_auc: bool
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the lists of the users in `targets`, and `targets` with their `auc` if it is asked for."""
        parts = targets.partition_by("domain")
        lists, aucs = zip(*(self._ranked_in_domain(model, part, with_auc) for part in parts), strict=True)
        return pl.concat(lists), targets.with_columns(auc=np.concatenate(aucs)) if with_auc else targets

    def _ranked_in_domain(
        self, model: Recommender, targets: pl.DataFrame, with_auc: bool
    ) -> tuple[pl.DataFrame, np.ndarray]:
        domain = targets["domain"][0]
        items = self._items_in(domain)
        users, starts = np.unique(targets["user"].to_numpy(), return_index=True)
        until = just_after(model.data, len(users))
        indices, names = np.where(users < self.train.n_users, users, NO_USER), self.users.keys.gather(users)
        query = replace(query_of(model.scorer, indices, names.to_list()), until=until)
        columns = np.searchsorted(items, targets["item"].to_numpy())
        # New items have the highest indices, so they come last among a user's targets. Their AUC stays zero.
        ends = starts + np.add.reduceat(columns < len(items), starts)
        aucs = np.zeros(len(targets))

        def ranked(rows: np.ndarray) -> Top:
            scores = model.ranker.scores(query[rows], Selection())
            if len(items) < self.train.n_items:
                scores = scores.take(items, axis=1)
            for row, start, end in zip(scores, starts[rows].tolist(), ends[rows].tolist(), strict=True):
                if with_auc and start < end:
                    aucs[start:end] = target_aucs(row, columns[start:end])
            return top_k(scores, max(self.ks), items)

        top = by_blocks(ranked, np.arange(len(users) if len(items) else 0), self.train.n_items, "Scoring")
        listed = pl.DataFrame(
            {"user": users[top.rows], "item": top.items.astype(np.int32), "rank": top.ranks}
        )
        return listed.with_columns(domain=pl.lit(domain, pl.String)), aucs

    def _by_user(self, found: pl.DataFrame, names: pl.Series) -> pl.DataFrame:
        """Turn ranked targets into a row of metrics for each domain and user."""
        lists, rows, ranks, counts = _hits(found)
        metrics: dict[str, np.ndarray] = {}
        for k in self.ks:
            metrics |= list_metrics(rows, ranks, counts, k)
        starts = np.searchsorted(lists, np.arange(len(counts)))
        if "auc" in found.columns:
            metrics["auc"] = np.bincount(lists, found["auc"].to_numpy()) / counts
        who = {"user": names.gather(found["user"].gather(starts)), "domain": found["domain"].gather(starts)}
        return pl.DataFrame(who | metrics | {"targets": counts})


def _found(listed: pl.DataFrame, targets: pl.DataFrame) -> pl.DataFrame:
    """Return `targets` with the `rank` of those that are listed."""
    keys = ["domain", "user", "item"]
    return targets.join(listed, on=keys, how="left", nulls_equal=True, maintain_order="left")


def _hits(found: pl.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the number of each target's list, then the arguments of `list_metrics`."""
    numbered = found.select("rank", list=pl.struct("domain", "user").rle_id().cast(pl.Int64))
    hits, lists = numbered.drop_nulls().sort("list", "rank"), numbered["list"].to_numpy()
    return lists, hits["list"].to_numpy(), hits["rank"].to_numpy(), np.bincount(lists)


def _of_list(user: int, domain: str | None) -> pl.Expr:
    return (pl.col("user") == user) & pl.col("domain").eq_missing(pl.lit(domain, pl.String))
