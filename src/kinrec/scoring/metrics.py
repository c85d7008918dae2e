"""Ranking metrics, one value a list, from the ranks at which its targets were found."""

import numpy as np


def list_metrics(rows: np.ndarray, ranks: np.ndarray, targets: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """Score lists at the cut-off `k`.

    `rows` and `ranks` place the hits, sorted by row and then rank. `targets` counts each list's targets.
    """
    rows, ranks = rows[ranks <= k], ranks[ranks <= k]
    found_so_far = np.arange(len(rows)) - np.searchsorted(rows, rows) + 1

    def total(values: np.ndarray) -> np.ndarray:
        # With no hit at all, `bincount` gives integers.
        return np.bincount(rows, values, minlength=len(targets)).astype(np.float64)

    hits = total(np.ones(len(rows)))
    best = np.minimum(targets, k)
    ideal = np.cumsum(discount(np.arange(1, best.max() + 1)))[best - 1]
    return {
        f"precision@{k}": hits / k,
        f"recall@{k}": hits / targets,
        f"hit@{k}": (hits > 0).astype(np.float64),
        f"map@{k}": total(found_so_far / ranks) / targets,
        f"mrr@{k}": total((found_so_far == 1) / ranks),
        f"ndcg@{k}": total(discount(ranks)) / ideal,
    }


def discount(ranks: np.ndarray) -> np.ndarray:
    return 1 / np.log2(1 + ranks)


def target_aucs(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return, for each target of one row, the share of its rivals that it outscores, ties counting half.

    The rivals are the items with a finite score that are not targets. Where there is none, it is a half.
    """
    own = scores[targets]
    rivals = np.count_nonzero(scores > -np.inf) - len(own)
    if not rivals:
        return np.full(len(own), 0.5)

    def ahead_among(values: np.ndarray) -> np.ndarray:
        values = np.sort(values)
        return len(values) - (values.searchsorted(own, "left") + values.searchsorted(own, "right")) / 2

    # Most items score below every target, and need no sorting.
    return 1 - (ahead_among(scores.compress(scores >= own.min())) - ahead_among(own)) / rivals
