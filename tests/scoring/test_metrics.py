import numpy as np
import pytest
from sklearn.metrics import average_precision_score, ndcg_score, roc_auc_score

from kinrec.scoring.metrics import list_metrics, target_aucs


def test_worked_values():
    # The first list finds 2 of its 4 targets within the cut-off, at ranks 2 and 3. The second finds none.
    metrics = list_metrics(np.array([0, 0, 0]), np.array([2, 3, 4]), np.array([4, 1]), k=3)
    assert {name: values[0] for name, values in metrics.items()} == pytest.approx(
        {
            "precision@3": 2 / 3,
            "recall@3": 1 / 2,
            "hit@3": 1,
            "map@3": (1 / 2 + 2 / 3) / 4,
            "mrr@3": 1 / 2,
            "ndcg@3": (0.63093 + 0.5) / (1 + 0.63093 + 0.5),
        },
        abs=1e-5,
    )
    assert [values[1] for values in metrics.values()] == [0] * 6


def test_agrees_with_scikit_learn():
    relevant = np.random.default_rng(0).random((40, 30)) < 0.3
    rows, places = relevant.nonzero()
    scores = np.tile(-np.arange(30), (40, 1))
    at_10, at_30 = (list_metrics(rows, places + 1, relevant.sum(axis=1), k) for k in (10, 30))
    assert at_10["ndcg@10"].mean() == pytest.approx(ndcg_score(relevant, scores, k=10))
    assert at_30["map@30"].mean() == pytest.approx(
        average_precision_score(relevant, scores, average="samples")
    )


@pytest.mark.parametrize("seed", range(5))
def test_auc_matches_scikit_learn_with_ties_and_exclusions(seed):
    scores = np.random.default_rng(seed).integers(8, size=60).astype(np.float32)
    scores[50:] = -np.inf
    expected = roc_auc_score(np.arange(50) < 6, scores[:50])
    assert target_aucs(scores, np.arange(6)).mean() == pytest.approx(expected)


def test_auc_is_a_half_where_there_is_no_rival():
    assert target_aucs(np.array([3, -np.inf]), np.array([0])).tolist() == [0.5]
