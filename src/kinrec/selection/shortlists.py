"""Asks scorers the validation questions, and keeps what each says of the items that any ranks high."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinrec.recommender.ranker import Ranker, Selection
from kinrec.scoring.blend import Scale, rescale
from kinrec.scoring.fixed import FixedScorer
from kinrec.scoring.metrics import list_metrics
from kinrec.scoring.scorer import Scorer
from kinrec.scoring.topk import EXCLUDED, blocks, tie_keys, top_k
from kinrec.selection.holdout import Questions
from kinrec.threads import in_threads

K = 20
"""The cut-off of the NDCG that `auto` chooses by."""
_NOMINEES = 2 * K
_FEWEST_ROWS = 200


@dataclass(frozen=True, eq=False)
class Shortlists:
    """Flat, sorted by row. Only the rows whose shortlist holds an answer are kept: the rest score zero."""

    rows: np.ndarray
    terms: np.ndarray
    """(scorers, entries): each scorer's rescaled score."""
    right: np.ndarray
    answers: np.ndarray
    """How many answers each question has, shortlisted or not."""

    def ndcg(self, weights: np.ndarray) -> float:
        """Return the mean NDCG@K of a weighted sum of the scorers. It is exact for one scorer alone."""
        order, ranks = self._ranked(weights)
        hits = self.right[order]
        return float(list_metrics(self.rows[hits], ranks[hits], self.answers, K)[f"ndcg@{K}"].mean())

    def narrowed(self, weights: np.ndarray) -> Self:
        """Keep the items that a weighted sum of the scorers would itself nominate."""
        order, ranks = self._ranked(weights)
        kept = order[ranks <= _NOMINEES]
        return replace(self, rows=self.rows[kept], terms=self.terms[:, kept], right=self.right[kept])

    def _ranked(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        order = np.lexsort((-(weights.astype(np.float32) @ self.terms), self.rows))
        return order, np.arange(len(order)) - self.rows.searchsorted(self.rows) + 1


def shortlist(scorers: Sequence[tuple[Scorer, Scale]], questions: Questions, deadline: float) -> Shortlists:
    """Past the deadline, the remaining questions are not asked."""
    data = scorers[0][0].data
    if questions.replay is not None:
        scorers = [(scorer.replaying(questions.replay), scale) for scorer, scale in scorers]
    eligible = Ranker(FixedScorer(data, np.zeros(data.n_items, dtype=np.float32)))

    def ask(block: slice) -> tuple[np.ndarray, ...] | None:
        if block.start >= _FEWEST_ROWS and time.monotonic() > deadline:
            return None
        query = questions.query[block]
        barrier = eligible.scores(query, Selection(questions.exclude))
        if questions.domains is not None:
            barrier[data.item_domain != questions.domains[block, None]] = EXCLUDED
        scores = [rescale(scorer.scores(query), scale) for scorer, scale in scorers]
        tops = [top_k(np.add(each, barrier, out=each), _NOMINEES) for each in scores]
        nominees = np.unique(np.concatenate([top.rows * data.n_items + top.items for top in tops]))
        rows, items = np.divmod(nominees, data.n_items)
        right = questions.answers[block].toarray()[rows, items]
        kept = np.lexsort((tie_keys(items), rows))
        kept = kept[np.isin(rows[kept], rows[right])]
        terms = np.column_stack([each[rows[kept], items[kept]] for each in scores])
        return rows[kept] + block.start, terms, right[kept], np.diff(questions.answers[block].indptr)

    asked = in_threads(ask, list(blocks(len(questions.query), data.n_items)))
    done = asked[: [*asked, None].index(None)]
    rows, terms, right, answers = map(np.concatenate, zip(*filter(None, done), strict=True))
    return Shortlists(rows, terms.T.copy(), right, answers)
