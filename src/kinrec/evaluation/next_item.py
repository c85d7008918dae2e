"""The next-item task: each held-out event against all items, given the events before it in its session."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kinrec.data.splits import Split
from kinrec.evaluation.targets import next_item_targets
from kinrec.evaluation.top_n import Scores
from kinrec.progress import track
from kinrec.recommender.ranker import Ranker, Selection
from kinrec.recommender.recommender import Recommender
from kinrec.scoring.metrics import discount, list_metrics
from kinrec.scoring.topk import blocks, ranks_of


class NextItem:
    """Replays the held-out sessions. A model's weights stay frozen, but as it would live, it may look at any
    session, held out or not, that ended before the predicted one began. Figures are means over targets."""

    def __init__(self, split: Split, ks: Sequence[int], known_items: bool) -> None:
        self.ks, targets = ks, next_item_targets(split, known_items)
        self.replay, self.counts, self.rankable = targets.replay, targets.counts, targets.rankable
        self.query, self.items = targets.query, targets.items
        self.users = self.replay.users.labels.gather(targets.events["user"])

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
