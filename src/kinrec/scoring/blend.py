"""A weighted sum of other scorers, each first put on the scale of log odds."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from operator import matmul
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array

from kinrec.data.dataset import Dataset
from kinrec.scoring.factors import FactorScorer
from kinrec.scoring.fixed import FixedScorer
from kinrec.scoring.scorer import NO_USER, Change, Query, Reason, Scorer
from kinrec.scoring.terms import Product, Terms

Scale = Literal["logit", "spread", "share", "count"]

_SITUATIONS = {"lists": "lists from a history", "visits": "a visit under way"}
_LONGEST_VISIT = 20
_SHARE_GAIN = 3000
_COUNT_PRIOR = 0.5
_ROUNDING = 1e-5
_TINY = 1e-12


def rescale(scores: np.ndarray, scale: Scale) -> np.ndarray:
    """Turn (batch, items) scores, in place, into something that can be added to log odds."""
    match scale:
        case "spread":
            scores /= np.sqrt(np.vecdot(scores, scores) / scores.shape[1])[:, None] + _TINY
        case "share":
            _log_shares(scores, scores.sum(axis=1, keepdims=True))
        case "count":
            scores += _COUNT_PRIOR
            np.log(scores, out=scores)
    return scores


def _log_shares(scores: np.ndarray, totals: np.ndarray) -> None:
    """A score of zero stays zero, so sparse scores stay sparse."""
    scores *= _SHARE_GAIN / (totals + _TINY)
    scores += 1
    np.log(scores, out=scores)


@dataclass(frozen=True, eq=False)
class BlendScorer(Scorer):
    kind = "blend"

    parts: list[Scorer]
    specs: list[str]
    scales: list[Scale]
    weights: dict[str, list[float]]
    """Each part's weight in `lists`, and if they differ in `visits`: the rows that have recent items."""
    validation: dict[str, dict[str, Any]]
    """By the same names, what the weights scored where they were chosen."""

    def scores(self, query: Query) -> np.ndarray:
        visiting = self._visiting(query)
        if visiting.all() or not visiting.any():
            return self._sum(query, "visits" if visiting.any() else "lists")
        scores = np.empty((len(query), self.data.n_items), dtype=np.float32)
        for situation, rows in ("visits", np.flatnonzero(visiting)), ("lists", np.flatnonzero(~visiting)):
            scores[rows] = self._sum(query[rows], situation)
        return scores

    def terms(self, query: Query, product: Product = matmul) -> Terms | None:
        terms, others = self._parted(query, "lists", product)
        return None if others or self._visiting(query).any() else terms

    def reasons(self, query: Query, item: int) -> list[Reason]:
        """Divide each part's term of the score as the part divides its own."""
        totals: dict[tuple[Any, int, Any], float] = defaultdict(float)
        for part, scale, weight in self._used("visits" if self._visiting(query)[0] else "lists"):
            scores = part.scores(query)
            own = float(scores[0, item])
            term = unexplained = weight * float(rescale(scores, scale)[0, item])
            for kind, subject, amount, measure in part.reasons(query, item):
                if measure != "share":
                    totals[kind, subject, measure] = amount
                elif own:
                    totals[kind, subject, measure] += term * amount / own
                    unexplained -= term * amount / own
            if abs(unexplained) > _ROUNDING * max(abs(term), 1):
                rest = ("self", int(query.users[0])) if scale == "logit" else ("popularity", -1)
                totals[*rest, "share"] += unexplained
        # An exact share says more of an item than its likeness does.
        return [
            Reason(kind, subject, weight, measure)
            for (kind, subject, measure), weight in totals.items()
            if weight and (measure != "likeness" or (kind, subject, "share") not in totals)
        ]

    def similarity(self, items: np.ndarray) -> np.ndarray:
        trained = [part for part in self.parts if isinstance(part, FactorScorer)]
        return trained[0].similarity(items) if trained else super().similarity(items)

    def updated(self, change: Change) -> Self:
        return replace(self, data=change.data, parts=[part.updated(change) for part in self.parts])

    def replaying(self, log: Dataset) -> Self:
        return replace(self, parts=[part.replaying(log) for part in self.parts])

    def describe(self) -> list[str]:
        """Say in words what was chosen, and how it did."""
        lines = []
        for situation, weights in self.weights.items():
            lines.append(f"Chosen for {_SITUATIONS[situation]}:")
            chosen = zip(weights, self.specs, strict=True)
            lines += [f"  {weight:7.3g} × {spec}" for weight, spec in chosen if weight]
            found = self.validation.get(situation)
            lines += _in_words(**found) if found else ["  Untested: too little could be held out."]
        return lines

    def _visiting(self, query: Query) -> np.ndarray:
        """Many items from someone unknown are more likely their whole history than one visit."""
        history = (query.recent_counts > _LONGEST_VISIT) & ~self.knows_users(query.users)
        if history.any():  # Repeats do not count.
            history &= np.diff(query.recent_matrix(self.data.n_items).indptr) > _LONGEST_VISIT
        return (query.recent_counts > 0) & ~history & ("visits" in self.weights)

    def _sum(self, query: Query, situation: str) -> np.ndarray:
        terms, others = self._parted(query, situation, matmul)
        total = terms.dense()
        for part, scale, weight in others:
            scores = rescale(part.scores(query), scale)
            scores *= weight
            total += scores
        return total

    def _parted(
        self, query: Query, situation: str, product: Product
    ) -> tuple[Terms, list[tuple[Scorer, Scale, float]]]:
        """Return the sum of the parts that rescaling leaves as terms, and the other parts."""
        products: list[tuple[np.ndarray, np.ndarray]] = []
        sparse: list[csr_array] = []
        others = []
        for part, scale, weight in self._used(situation):
            if isinstance(part, FixedScorer):
                continue
            terms = part.terms(query, product)
            if terms and scale == "logit" and isinstance(part, FactorScorer):
                products += [(left * np.float32(weight), right) for left, right in terms.products]
            elif terms and scale == "share" and not terms.products:
                [matrix] = terms.sparse  # Its bias is only a tie-break, and the blend has its own.
                _log_shares(matrix.data, matrix.sum(axis=1).repeat(np.diff(matrix.indptr)))
                matrix.data *= weight
                sparse.append(matrix)
            else:
                others.append((part, scale, weight))
        return Terms(len(query), self._biases[situation], products, sparse), others

    def _used(self, situation: str) -> list[tuple[Scorer, Scale, float]]:
        return [
            term for term in zip(self.parts, self.scales, self.weights[situation], strict=True) if term[2]
        ]

    @cached_property
    def _biases(self) -> dict[str, np.ndarray]:
        """The terms that are the same for everyone, summed ahead."""
        anyone = Query(np.array([NO_USER]))
        biases = {situation: np.zeros(self.data.n_items, dtype=np.float32) for situation in self.weights}
        for situation, bias in biases.items():
            for part, scale, weight in self._used(situation):
                if isinstance(part, FixedScorer):
                    bias += weight * rescale(part.scores(anyone), scale)[0]
        return biases


def _in_words(metric: str, score: float, alone: dict[str, float], lists: int, held_out: str) -> list[str]:
    best = max(alone, key=alone.__getitem__)
    return (
        f"  Validation {metric} {score:.4f}, beside {alone['popular']:.4f} for popularity and "
        f"{alone[best]:.4f} for {best.partition(':')[0]}, the best part alone.\n"
        f"  That is over {lists:,} lists, on {held_out}."
    ).splitlines()
