"""Finds a blend's weights, and drops the parts that do not earn their place."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from kinrec.selection.parts import Part
from kinrec.selection.shortlists import Shortlists

_POPULAR = 0
_PRICE, _TRAINED_PRICE = 0.002, 0.006
"""The share of NDCG that a part must add to be kept."""
_TIE_BREAK = 1e-3
_CHANCE = 2.0
_RIDGE = 1.0


def weigh(lists: Shortlists, parts: Sequence[Part]) -> np.ndarray:
    """Return a weight for each part, the first of which is popularity. Most are zero.

    Weights maximise the likelihood of the answers, which is far steadier than NDCG. NDCG then picks
    among each part alone and the blends that come of dropping the weakest part again and again.
    """
    kept, tried = list(range(len(parts))), list(np.eye(len(parts)))
    whole = _Likelihood(lists)
    weights = whole.best(kept, np.zeros(len(parts)), None)
    # Only the top of a list is seen, so half of the say goes to the items that could get there.
    likelihoods = whole, _Likelihood(lists.narrowed(weights))
    while len(kept) > 1:
        # Without a trained part to rank the long tail, a bonus for being rare would fill lists with it.
        floor = None if _any_trained(parts, kept) else _TIE_BREAK
        weights = np.mean([each.best(kept, weights, floor) for each in likelihoods], axis=0)
        # About how many standard errors each weight is from zero, at most.
        strengths = weights * whole.spreads * len(whole.starts) ** 0.5
        others = sorted((n for n in kept[1:] if weights[n]), key=strengths.__getitem__)
        families = Counter(parts[n].family for n in others)
        unfit = [n for n in others if families[parts[n].family] > 1 or strengths[n] < _CHANCE]
        if not unfit and (floor is not None or _any_trained(parts, others)):
            tried.append(weights)
        kept = [_POPULAR, *(n for n in others if n != (unfit or others)[0])]
    prices = np.array([0, *(_TRAINED_PRICE if part.trained else _PRICE for part in parts[1:])])
    best = max(tried, key=lambda weights: lists.ndcg(weights) * (1 - prices @ (weights != 0)))
    best[_POPULAR] = best[_POPULAR] or _TIE_BREAK
    return np.array([float(f"{weight:.3g}") for weight in best])


def _any_trained(parts: Sequence[Part], among: list[int]) -> bool:
    return any(parts[n].trained for n in among)


class _Likelihood:
    """A softmax over each shortlist. A question weighs the root of its answers, roughly as in NDCG."""

    def __init__(self, lists: Shortlists) -> None:
        _, self.starts, self.sizes = np.unique(lists.rows, return_index=True, return_counts=True)
        means = np.add.reduceat(lists.terms, self.starts, axis=1) / self.sizes.astype(np.float32)
        self.terms = lists.terms - means.repeat(self.sizes, axis=1)
        self.spreads = self.terms.std(axis=1) + 1e-6
        self.terms /= self.spreads[:, None]
        self.shares = (lists.right / np.sqrt(lists.answers[lists.rows])).astype(np.float32)
        self.totals = np.add.reduceat(self.shares, self.starts)

    def best(self, kept: list[int], start: np.ndarray, popularity_floor: float | None) -> np.ndarray:
        terms, spreads, count = self.terms[kept], self.spreads[kept], 1 + self.totals.sum(dtype=np.float64)

        def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits = weights.astype(np.float32) @ terms
            logits -= np.maximum.reduceat(logits, self.starts).repeat(self.sizes)
            chances = np.exp(logits)
            sums = np.add.reduceat(chances, self.starts)
            loss = (self.totals * np.log(sums)).sum(dtype=np.float64) - (self.shares * logits).sum(
                dtype=np.float64
            )
            slope = terms @ (chances * (self.totals / sums).repeat(self.sizes) - self.shares)
            return (loss + _RIDGE * weights @ weights / 2) / count, (slope + _RIDGE * weights) / count

        floor = None if popularity_floor is None else popularity_floor * spreads[0]
        bounds = [(floor, None)] + [(0, None)] * (len(kept) - 1)
        found = minimize(cost, start[kept] * spreads, jac=True, bounds=bounds, tol=1e-6).x
        weights = np.zeros(len(start))
        weights[kept] = found / spreads
        return weights
