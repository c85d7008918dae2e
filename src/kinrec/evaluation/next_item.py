"""The next-item task: each held-out event against all items, given the events before it in its session."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from kinrec.data.sessions import describe_rule, session_rule
from kinrec.data.splits import Split
from kinrec.evaluation.scores import SAMPLE_LENGTH, Case, Scores, curve, sampled, spread, titles
from kinrec.evaluation.slices import DOMAIN_PREFIX, slices
from kinrec.evaluation.visit_targets import next_item_targets
from kinrec.progress import log
from kinrec.recommender.ranker import Ranker, Selection
from kinrec.recommender.recommender import Recommender
from kinrec.scoring.metrics import discount, list_metrics
from kinrec.scoring.scorer import Query
from kinrec.scoring.topk import Top, by_blocks, ranks_of, top_k

_AT_K = "recall", "mrr", "ndcg"


class NextItem:
    """Replays the held-out sessions. A model's weights stay frozen, but as it would live, it may look at any
    session, held out or not, that ended before the predicted one began. Figures are means over targets."""

    def __init__(self, split: Split, ks: Sequence[int], known_items: bool, target: str | None = None) -> None:
        self.split, self.ks, self.target = split, ks, target
        log.info("Held-out sessions: %s.", describe_rule(session_rule(split.train)))
        self.targets = next_item_targets(split, known_items, target)
        self.replay, self.counts = self.targets.replay, self.targets.counts
        self._shown = sampled(np.flatnonzero(self.targets.query.recent_counts)).tolist()

    @staticmethod
    def metrics(ks: Sequence[int]) -> list[str]:
        return [f"{name}@{k}" for k in ks for name in _AT_K] + ["ndcg"]

    def score(self, model: Recommender) -> Scores:
        train = self.split.train
        ranks, top = self._ranked(model, with_lists=True)
        rows, listed = self._by_target(ranks), pl.DataFrame({"item": top.items, "rank": top.ranks})
        members = rows.with_columns(pl.col("user").cast(pl.String), targets=1)
        sliced = pl.concat(
            members.filter(member).with_columns(slice=pl.lit(name)) for name, member in self._slices().items()
        )
        samples = []
        for row in self._shown:
            first = top.items[top.rows == row][:SAMPLE_LENGTH]
            samples.append(
                list(zip(self._titles(first), (first == self.targets.items[row]).tolist(), strict=True))
            )
        return Scores(
            rows,
            {None: spread(listed, train, self.ks, train.n_items)},
            sliced,
            curve(*_hits(ranks), min(max(self.ks), train.n_items)),
            samples,
        )

    def rows(self, model: Recommender, metric: str) -> pl.DataFrame:
        return self._by_target(self._ranked(model, with_lists=False)[0])

    @property
    def cases(self) -> list[Case]:
        recent, items = self.targets.query.recent or [], self.targets.items
        return [Case(None, self._titles(recent[row]), self._titles(items[[row]])) for row in self._shown]

    def _titles(self, items: np.ndarray) -> list[str]:
        return titles(items, self.replay.items, self.split.train)

    def _ranked(self, model: Recommender, with_lists: bool) -> tuple[np.ndarray, Top]:
        """Return each target's rank, and the list for each row of the query."""
        ranker, query = self._live(model)
        ranks, places = np.full(len(self.targets.events), np.inf), np.flatnonzero(self.targets.rankable)

        def ranked(rows: np.ndarray) -> Top:
            scores = ranker.scores(query[rows], Selection(exclude="recent"))
            ranks[places[rows]] = ranks_of(scores, self.targets.items[rows])
            return top_k(scores, max(self.ks)) if with_lists else Top.joined([])

        return ranks, by_blocks(ranked, np.arange(len(query)), model.data.n_items, "Scoring")

    def _live(self, model: Recommender) -> tuple[Ranker, Query]:
        """Let a model look into the replay, as far as it can with what it was fitted on."""
        own, query = model.data, self.targets.query
        if self.replay.has("time") and not (own.has("time") or own.has("session")):
            # It takes a whole history for one session, which in the replay would not yet have ended.
            return model.ranker, replace(query, until=None)
        replay = self.replay if own.friends is not None else replace(self.replay, friends=None)
        return Ranker(model.scorer.replaying(replay)), query

    def _by_target(self, ranks: np.ndarray) -> pl.DataFrame:
        metrics: dict[str, np.ndarray] = {}
        for k in self.ks:
            at_k = list_metrics(*_hits(ranks), k)
            metrics |= {f"{name}@{k}": at_k[f"{name}@{k}"] for name in _AT_K}
        users = self.replay.users.labels.gather(self.targets.events["user"]).to_frame("user")
        return users.with_columns(domain=pl.lit(None, pl.String), **metrics, ndcg=discount(ranks))

    def _slices(self) -> dict[str, pl.Series]:
        """One list runs across all domains, so here a domain is a slice."""
        events = self.targets.events
        members = slices(events, self.split.train, self.replay.events.filter("tested")["item"])
        if self.replay.domains:
            domain = self.replay.item_details["domain"].gather(events["item"])
            members |= {DOMAIN_PREFIX + name: domain == name for name in domain.drop_nulls().unique().sort()}
        return members


def _hits(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the arguments of `list_metrics` for lists with one target each."""
    return np.arange(len(ranks)), ranks, np.ones(len(ranks), dtype=np.int64)
