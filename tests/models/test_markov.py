import polars as pl
import pytest

import kinrec

VISITS = [("ann", "abc"), ("ann", "ab"), ("bob", "ac"), ("bob", "db")]
EVENTS = pl.DataFrame(
    [(user, item, n) for n, (user, items) in enumerate(VISITS) for item in items],
    schema=["user", "item", "session"],
    orient="row",
)


def scores(spec, *user, **recent):
    lists = kinrec.fit(EVENTS, spec).recommend(*user, exclude="none", **recent)
    return pytest.approx(lists.sort("item")["score"].to_list(), abs=2e-4)


def test_transitions_stay_within_sessions():
    assert scores("markov:own_weight=0", recent=["a"]) == [0, 2 / 3, 1 / 3, 0]
    assert scores("markov:own_weight=0", recent=["c"]) == [0, 0, 0, 0]


def test_earlier_items_count_for_less():
    assert scores("markov:own_weight=0,decay=0.5", recent=["d", "b"]) == [0, 1 / 3, 2 / 3, 0]
    assert scores("markov:own_weight=0,decay=0", recent=["d", "b"]) == [0, 0, 1, 0]


def test_the_history_is_mixed_in():
    assert scores("markov:own_weight=0.5", "ann", recent=["d"]) == [0.2, 0.7, 0.1, 0]


def test_without_recent_items_each_user_goes_on_from_their_last_session():
    model = kinrec.fit(EVENTS, "markov:own_weight=0,decay=0")
    lists = model.recommend(["bob", "ann"], k=1, recent={"ann": ["d"]}, exclude="none")
    assert lists["item"].to_list() == ["c", "b"]


def test_reasons_are_the_parts_of_the_score():
    reasons = kinrec.fit(EVENTS, "markov:own_weight=0.5,decay=1").explain("ann", "b", recent=["a", "d"])
    assert dict(reasons.drop_nulls("id").select("id", "weight").rows()) == pytest.approx(
        {"a": 1 / 6, "d": 1 / 4, "ann": 1 / 5}
    )
