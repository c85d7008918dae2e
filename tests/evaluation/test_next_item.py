import math

import numpy as np
import polars as pl
import pytest

import kinrec
from kinrec.scoring.fixed import FixedScorer


def visits(*rows):
    """Each row is a user, the minute at which the session began, and its items, a minute apart."""
    events = [
        (user, item, 60 * (began + n), began) for user, began, items in rows for n, item in enumerate(items)
    ]
    return pl.DataFrame(events, schema=["user", "item", "time", "session"], orient="row")


TRAIN = visits(("ann", 0, "abcd"), ("bob", 10, "abc"), ("cy", 20, "ab"), ("di", 30, "a"))
TEST = visits(("ann", 100, "badbz"), ("newcomer", 110, "zd"))


def evaluate(model, test=TEST, train=TRAIN, **options):
    return kinrec.evaluate(train, model, test=test, task="next-item", **{"k": 2} | options)


def test_worked_example():
    # Popularity is a, b, c, d. Ann's a is 1st, her d 2nd after c, her z a miss; the newcomer's d is 4th.
    report = evaluate("popular")
    second, fourth = 1 / math.log2(3), 1 / math.log2(5)
    expected = {"recall@2": 2, "mrr@2": 1.5, "ndcg@2": 1 + second, "ndcg": 1 + second + fourth}
    assert report.results[0]["metrics"] == pytest.approx(
        {name: total / 4 for name, total in expected.items()}
        # The lists are a c, c d, and a b.
        | {"coverage@2": 1, "popularity@2": (4 + 2 + 2 + 1 + 4 + 3) / 4 / 6}
    )
    assert report.per_user["user"].to_list() == ["ann", "ann", "ann", "newcomer"]
    counts = {
        "targets": 4,
        "targets_of_new_users": 1,
        "events_opening_a_session": 2,
        "events_repeated_in_a_session": 1,
        "events_on_new_items_scored_as_misses": 1,
    }
    assert counts.items() <= report.protocol.items()


def test_slices_and_intervals_count_users_and_not_targets():
    [result] = evaluate("popular").results
    sizes = {name: (part["users"], part["targets"]) for name, part in result["slices"].items()}
    assert sizes == {"rare-items": (1, 3), "activity-1-4": (1, 3), "new-items": (1, 1), "new-users": (1, 1)}
    assert result["slices"]["activity-1-4"]["metrics"]["recall@2"] == pytest.approx(2 / 3)
    assert result["slices"]["activity-1-4"]["intervals"]["recall@2"] is None


def test_a_target_type_asks_for_the_items_that_the_session_goes_on_to_buy():
    train = TRAIN.with_columns(event=pl.lit("buy"))
    test = visits(("ann", 100, "badd")).with_columns(event=pl.Series(["view", "view", "view", "buy"]))
    report = evaluate("popular", test, train, target="buy")
    assert report.per_user["mrr@2"].to_list() == [0.5]
    assert report.protocol["events_of_other_types"] == 1


def test_known_items_leaves_new_ones_out():
    report = evaluate("popular", known_items=True)
    assert report.results[0]["metrics"]["recall@2"] == pytest.approx(2 / 3)
    assert report.protocol["events_on_new_items"] == 1


def test_constant_scores_score_at_chance():
    class Constant(kinrec.Model):
        name = "constant"

        def fit(self, data, run):
            return FixedScorer(data, np.zeros(data.n_items))

    # The targets are the oldest items, so ties that favoured low indices would find them all.
    random = np.random.default_rng(0)
    test = visits(*((n, 2000 + 2 * n, random.choice(200, 2, replace=False).tolist()) for n in range(2000)))
    report = evaluate(Constant(), test, visits((0, 0, range(1000))), k=200)
    assert report.results[0]["metrics"]["recall@200"] == pytest.approx(0.2, abs=0.03)


def test_ranks_are_those_that_recommend_gives(checkerboard):
    train = checkerboard.with_columns(pl.col("time").dt.epoch("s"))
    items = ["b1", "b7", "a2", "b3"]
    test = pl.DataFrame({"user": "u1", "item": items, "time": range(2_000_000_000, 2_000_000_004)})
    model = kinrec.fit(train, "markov")
    lists = [model.recommend("u1", k=40, recent=items[:n], exclude="recent") for n in (1, 2, 3)]
    ranks = [ranked.filter(item=item)["rank"].item() for ranked, item in zip(lists, items[1:], strict=True)]
    rows = evaluate("markov", test, train, k=40).per_user.filter(model="markov")
    assert rows["mrr@40"].to_list() == [1 / rank for rank in ranks]


@pytest.mark.parametrize(("began", "recall"), [(97, 1), (98, 0), (200, 0)])
def test_a_held_out_session_is_seen_only_once_it_has_ended(began, recall):
    # Di has never touched d in training. The validation session takes minutes `began` to `began + 2`.
    valid, test = visits(("di", began, "ddd")), visits(("di", 100, "ad"))
    report = evaluate("markov:own_weight=1", test, valid=valid, k=1)
    assert report.results[0]["metrics"]["recall@1"] == recall


def test_splits_by_itself_and_names_the_sessions(checkerboard):
    report = kinrec.evaluate(checkerboard, ["markov", "popular"], task="next-item", split="last", k=9)
    assert report.protocol["held_out"] == "each user's last session (sessions: cut at silences over 30m)"
    assert report.protocol["targets"] == 240
    markov, popular = report.table["recall@9"]
    assert markov > 0.7
    assert popular < 0.4


def test_mistakes_are_named():
    with pytest.raises(kinrec.KinrecError, match="first in their session"):
        evaluate("popular", visits(("ann", 100, "a")))
    with pytest.raises(kinrec.KinrecError, match="session"):
        evaluate("popular", TEST.drop("session"))
