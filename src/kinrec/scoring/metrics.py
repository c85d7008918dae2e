"""Ranking metrics, one value a list, from the ranks at which its targets were found."""

import numpy as np


def list_metrics(rows: np.ndarray, ranks: np.ndarray, targets: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """Score lists at the cut-off `k`.

    `rows` and `ranks` place the hits, sorted by row and then rank. `targets` counts each list's targets.
    """
    rows, ranks = rows[ranks <= k], ranks[ranks <= k]
    found_so_far = np.arange(len(rows)) - np.searchsorted(rows, rows) + 1

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(rows, values, minlength=len(targets))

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
