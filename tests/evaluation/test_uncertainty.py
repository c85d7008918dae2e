import numpy as np
import polars as pl
import pytest
from scipy import stats

from kinrec.evaluation.comparison import against_best
from kinrec.evaluation.uncertainty import Users, holm


def rows(values, users=None, fold=1):
    users = np.arange(len(values)) if users is None else users
    return pl.DataFrame({"user": users, "fold": fold, "m": values})


def estimate(frame):
    return Users(frame).estimate(frame["m"])


def test_with_a_row_a_user_it_is_students_t():
    values = np.random.default_rng(0).normal(0.2, size=40)
    expected = stats.ttest_1samp(values, 0)
    assert estimate(rows(values)) == pytest.approx(
        (values.mean(), *expected.confidence_interval(), expected.pvalue)
    )


def test_more_rows_of_the_same_users_give_no_more_certainty():
    once = rows(np.random.default_rng(0).normal(0.2, size=40))
    folds = pl.concat(once.with_columns(fold=fold) for fold in range(5))
    assert estimate(folds) == pytest.approx(estimate(once))
    assert estimate(pl.concat([once] * 7)) == pytest.approx(estimate(once))


def test_intervals_hold_the_truth_as_often_as_they_claim():
    random, held = np.random.default_rng(0), []
    for _ in range(400):
        users = np.repeat(np.arange(80), random.integers(1, 12, 80))
        found = estimate(rows(random.normal(size=80)[users] + random.normal(size=len(users)), users))
        held.append(found.low < 0 < found.high)
    assert np.mean(held) == pytest.approx(0.95, abs=0.03)


def test_a_few_users_prove_nothing():
    assert estimate(rows([0.5])) == (0.5, None, None, 1)
    assert estimate(rows([0.5] * 3)).p_value == 0.25
    assert estimate(rows([0.0] * 30)).p_value == 1


def test_holm_worked_example():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_among_equal_models_the_lucky_best_is_rarely_called_better():
    random, wrong = np.random.default_rng(0), []
    for _ in range(150):
        standings = against_best({None: {name: rows(random.random(60)) for name in "abcdef"}}, "m")
        wrong.append(any(standing["verdict"] == "behind" for standing in standings.values()))
    assert np.mean(wrong) < 0.08
