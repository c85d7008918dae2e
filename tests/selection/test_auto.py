import logging
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kinrec
from kinrec.models.base import Run
from kinrec.recommender.people import Person
from kinrec.selection import auto, parts
from kinrec.selection.holdout import hold_out

START = 1_700_000_000


@pytest.fixture
def untrained(monkeypatch):
    """Leave out the slow parts, where a test is about the others."""
    monkeypatch.setattr(
        auto, "parts_for", lambda *given: [p for p in parts.parts_for(*given) if not p.trained]
    )


def chosen(model, situation="lists"):
    blend = model.scorer
    return {
        spec: weight for spec, weight in zip(blend.specs, blend.weights[situation], strict=True) if weight
    }


def names(model, situation="lists"):
    return {spec.partition(":")[0] for spec in chosen(model, situation)}


def clubs(users=900, each=8, seed=0):
    """Each user keeps to one of ten clubs of twenty items."""
    random, user = np.random.default_rng(seed), np.tile(np.arange(users), each)
    return pl.DataFrame({"user": user, "item": user % 10 * 20 + random.integers(20, size=len(user))})


def timed(events):
    return events.with_columns(time=START + pl.int_range(pl.len()) * 3600)


def test_it_is_the_default_and_says_what_it_chose(caplog, untrained):
    with caplog.at_level(logging.INFO, "kinrec"):
        model = kinrec.fit(clubs())
    found = model.scorer.validation["lists"]
    assert model.name == "auto"
    assert found["score"] > 5 * found["alone"]["popular"]
    assert (
        f"NDCG@20 {found['score']:.4f}, beside {found['alone']['popular']:.4f} for popularity" in caplog.text
    )


def test_every_part_ends_up_knowing_every_event(monkeypatch):
    events = clubs(300)
    for worth_a_refit in 0.0, 1.0:
        monkeypatch.setattr(auto, "_WORTH_A_REFIT", worth_a_refit)
        monkeypatch.setattr(
            auto, "parts_for", lambda *_: [*parts.BASICS, parts.Part("f", "sgcf:steps=30", "logit")]
        )
        monkeypatch.setattr(auto, "weigh", lambda *_: np.ones(3))
        model = kinrec.fit(events)
        assert [part.data is model.data for part in model.scorer.parts] == [True] * 3
        assert len(model.data.events) == len(events)
        lists = model.recommend_all(k=3)
        assert (lists["item"] // 20 == lists["user"] % 10).mean() > 0.99


def test_a_given_validation_set_is_chosen_by_and_never_learnt_from(untrained):
    events = clubs()
    model = kinrec.fit(events[:6000], valid=events[6000:])
    assert model.scorer.validation["lists"]["held_out"] == "the given validation set"
    assert [len(part.data.events) for part in model.scorer.parts] == [6000] * len(model.scorer.parts)


def test_it_follows_a_fashion(untrained):
    random, n = np.random.default_rng(0), 9000
    events = pl.DataFrame(
        {"user": random.integers(900, size=n), "item": np.arange(n) // 100 + random.integers(40, size=n)}
    )
    model = kinrec.fit(timed(events))
    assert "trending" in names(model)
    assert model.recommend_all(k=5)["item"].quantile(0.05) > 80


def test_it_weighs_the_latest_items_where_tastes_move(untrained):
    events = pl.concat(
        [
            clubs(each=12),
            clubs(each=5, seed=1).with_columns((pl.col("item") + 20 * (1 + pl.col("user") // 10 % 9)) % 200),
        ]
    )
    model = kinrec.fit(timed(events))
    lists = model.recommend_all(k=3)
    assert any("decay=" in spec and "decay=0.0" not in spec for spec in chosen(model)) or "markov" in names(
        model
    )
    assert (lists["item"] // 20 != lists["user"] % 10).mean() > 0.95


@pytest.mark.parametrize("alike", [True, False], ids=["friends share tastes", "friends are strangers"])
def test_friends_are_kept_only_where_they_help(alike, untrained):
    random, user = np.random.default_rng(0), np.tile(np.arange(1500), 4)
    # Each circle of ten has its own twelve items among many that others like too.
    favourites = random.integers(100, size=(150, 12))
    events = pl.DataFrame({"user": user, "item": favourites[user // 10, random.integers(12, size=len(user))]})
    friend = user // 10 * 10 + random.integers(10, size=len(user)) if alike else random.permutation(user)
    model = kinrec.fit(events, friends=pl.DataFrame({"user": user, "friend": friend}))
    assert ("friends" in names(model)) is alike


def test_a_visit_has_its_own_weights(untrained):
    random, n = np.random.default_rng(0), 3000
    steps = (random.integers(150, size=(n, 1)) + 7 * np.arange(3)) % 150
    events = pl.DataFrame(
        {
            "user": random.integers(300, size=n).repeat(3),
            "session": np.arange(n).repeat(3),
            "item": steps.ravel(),
        }
    )
    model = kinrec.fit(events)
    assert "markov" in names(model, "visits")
    assert model.recommend(recent=[10, 17], k=1)["item"].to_list() == [24]
    people = [Person(1), Person(1, [10]), Person(None, [3])]
    together = [answer.items[0]["score"] for answer in model.answer(people)]
    assert together == pytest.approx(
        [model.answer([person])[0].items[0]["score"] for person in people], rel=1e-5
    )


def test_it_chooses_for_the_target(untrained):
    viewed = clubs(each=10).with_columns(event=pl.lit("view"))
    bought = pl.DataFrame({"user": range(900)}).select(
        "user", item=1000 + pl.col("user") % 10, event=pl.lit("buy")
    )
    bought = bought.filter(pl.col("user") // 10 % 3 > 0)
    events = pl.concat([viewed, bought])
    window_shoppers = [user for user in range(900) if user // 10 % 3 == 0]
    model = kinrec.fit(events, target="buy")
    assert (model.recommend(window_shoppers, k=1)["item"] >= 1000).all()
    answers = hold_out(model.data, Run(target="buy"))
    assert (answers.train.items.labels[answers.questions["lists"].answers.indices] >= 1000).all()


NO_VALIDATION = {
    "one event a user": pl.DataFrame({"user": range(400), "item": np.arange(400) ** 2 % 7}),
    "one timed event a user": timed(pl.DataFrame({"user": range(400), "item": np.arange(400) ** 2 % 7})),
    "a handful": clubs(users=5, each=3),
}


@pytest.mark.parametrize("case", NO_VALIDATION)
def test_it_copes_where_nothing_can_be_held_out(case):
    model = kinrec.fit(NO_VALIDATION[case])
    assert model.scorer.validation == {}
    assert "Untested" in model.scorer.describe()[-1]
    assert model.recommend(0, k=2)["score"].is_finite().to_list() == [True, True]


def test_equal_times_are_as_good_as_none(untrained):
    plain, same = kinrec.fit(clubs()), kinrec.fit(clubs().with_columns(time=START))
    assert_frame_equal(same.recommend_all(), plain.recommend_all())


def test_a_stray_date_moves_neither_the_cut_nor_the_lists(untrained):
    events = timed(clubs()).with_columns(time=pl.from_epoch("time").dt.replace_time_zone("UTC"))
    stray = pl.DataFrame({"user": [0], "item": [0], "time": [datetime(9999, 12, 31, tzinfo=UTC)]})
    model = kinrec.fit(pl.concat([events, stray]))
    assert model.scorer.validation["lists"]["held_out"] == "the latest 720 events"
    lists = model.recommend_all(k=3)
    assert (lists["item"] // 20 == lists["user"] % 10).mean() > 0.99


@pytest.mark.parametrize("seed", range(6))
def test_no_answer_is_among_the_events_that_the_parts_learn_from(seed):
    events = clubs(users=[200, 900][seed % 2], seed=seed)
    holdout = hold_out(kinrec.read(timed(events) if seed < 4 else events), Run(seed))
    lists = holdout.questions["lists"]
    assert lists.answers.nnz > 50
    assert holdout.train.seen[lists.query.users].multiply(lists.answers).nnz == 0


def test_out_of_time_it_keeps_to_the_basics(caplog):
    model = kinrec.fit(clubs(), minutes=1e-6)
    assert names(model) == {"popular", "itemgraph"}
    assert "Too little time or memory to try: ease, sgcf, saglg." in caplog.text
    with pytest.raises(kinrec.KinrecError, match="Only auto takes a time limit"):
        kinrec.fit(clubs(), "sgcf", minutes=1)


def test_the_command_line_shows_the_choice_again(cli, untrained):
    clubs().write_csv("events.csv")
    told = cli("fit", "events.csv", "-o", "m.kinrec", "--minutes", 3).stderr
    shown = cli("inspect", "m.kinrec").stdout
    assert "Model: auto:minutes=3.0" in shown
    assert shown[shown.index("Chosen for") :] in told


@pytest.mark.parametrize("target", [None, "buy"])
def test_an_event_type_that_only_the_latest_events_have(untrained, target):
    place = pl.int_range(pl.len())
    kinds = pl.when(place > 6800).then(pl.lit("buy")).when(place % 2 == 0).then(pl.lit("cart"))
    model = kinrec.fit(timed(clubs()).with_columns(event=kinds.otherwise(pl.lit("view"))), target=target)
    assert (model.recommend(3)["item"] // 20 == 3).all()
