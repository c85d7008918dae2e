"""What `update` and `forget` do to the data that a model holds."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kinrec
from kinrec.recommender.recommender import Recommender
from kinrec.scoring.fading import item_bias
from kinrec.scoring.fixed import FixedScorer
from kinrec.scoring.scorer import Scorer

RELEASED = Path(__file__).with_name("released")


def table(columns, *rows):
    return pl.DataFrame(list(map(tuple, rows)), schema=columns.split(), orient="row")


def day(number):
    return datetime(2024, 1, number, tzinfo=UTC)


def popular(events, **options):
    return kinrec.fit(events, "popular", **options)


def test_overlapping_exports_add_up_to_the_whole_log():
    random = np.random.default_rng(0)
    for _ in range(4):
        log = pl.DataFrame(
            {
                "user": random.choice(list("abc"), 60),
                "item": random.choice(list("xyz"), 60),
                "event": random.choice(["view", "buy"], 60),
                "time": [day(number) for number in sorted(random.integers(1, 7, 60).tolist())],
            }
        )
        days = pl.col("time").dt.day()
        model = popular(log[: random.integers(25, 35)])
        for first, last in (2, 4), (1, 3), (4, 6), (6, 6):
            model = model.update(log.filter(days.is_between(first, last)))
        assert_frame_equal(model.data.events, popular(log).data.events)


def test_with_no_time_only_repeats_beyond_those_held_are_new():
    model = popular(table("user item", "ax", "ax", "by"))
    updated = model.update(table("user item", "ax", "by", "by", "cx", "cx"))
    assert [len(updated.history(user)) for user in "abc"] == [2, 2, 2]


@pytest.mark.parametrize("time", [[], [day(1)]])
def test_a_changed_rating_counts(time):
    columns = "user item rating" + " time" * len(time)
    model = popular(table(columns, ("a", "x", 5, *time), ("b", "y", 5, *time)), min_rating=3)
    export = table(columns, ("a", "x", 1, *time))
    updated = model.update(export).update(export)
    assert updated.recommend("nobody")["item", "score"].rows() == [("y", 1), ("x", 0)]
    assert len(updated.data.events) == 3 - len(time)


@pytest.mark.parametrize("time", [{}, {"time": day(1)}])
def test_the_rating_that_was_sent_last_stands(time):
    random, latest = np.random.default_rng(0), {"x": 5, "y": 5}
    model = popular({"user": "a", "item": ["x", "y"], "rating": 5, **time})
    for _ in range(25):
        size = random.integers(1, 4) if not time else 1
        items, ratings = random.choice(["x", "y"], size).tolist(), random.choice([0, 4, 5], size).tolist()
        export = {"user": "a", "item": items, "rating": ratings, **time}
        model = model.update(export)
        latest |= zip(items, ratings, strict=True)
        assert dict(model.history("a").reverse()["item", "rating"].rows()) == latest
        assert_frame_equal(model.update(export).data.events, model.data.events)


@pytest.mark.parametrize("days", [[1, 1], [1, 2], [2, 1]])
def test_events_with_no_time_count_as_the_oldest(days):
    model = kinrec.fit({"user": "a", "item": ["x", "y"], "time": list(map(day, days))}, "markov")
    model = model.update(table("user item", "az"))
    assert model.history("a")["item"][-1] == "z"
    assert model.recommend("a", exclude="none").height == 3


def test_ids_of_another_domain_are_not_taken_for_the_same_items_unasked():
    model = popular({"user": "a", "item": list(range(100)), "domain": ["books", "toys"] * 50})
    films = {"user": "b", "item": [1, 2], "domain": "films"}
    with pytest.raises(kinrec.KinrecError, match="--item-ids shared"):
        model.update(films)
    assert model.update(films, item_ids="shared").recommend("a", domain="films", exclude="none").height == 2
    assert model.update({"user": "b", "item": [0], "domain": "toys"}).history("b")["domain"][0] == "toys"


@pytest.mark.parametrize("at_fit", [True, False])
def test_a_row_with_no_domain_goes_to_the_first_item_with_its_id(at_fit):
    events = {"user": "a", "item": [1, 2, 1], "domain": ["books", "books", "films"]}
    gone = {"item": [2, 9], "available": False}
    model = popular(events, catalog=gone if at_fit else None, item_ids="per-domain").update(catalog=gone)
    model = model.update(catalog=table("item domain title", (1, "films", "Film")))
    for item, domain in (9, "books"), (2, "films"), (9, "films"):
        model = model.update(table("user item domain", ("b", item, domain)))
    offered = sorted(model.recommend("nobody")["domain", "item"].rows())
    assert offered == [("books", 1), ("films", 1), ("films", 2), ("films", 9)]


def test_an_export_may_have_more_or_fewer_columns():
    export = table("user item time domain", ("a", "x", day(2), "toys"), ("a", "z", day(1), "toys"))
    model = popular(table("user item", "ax", "by")).update(export).update(export)
    assert model.history("a")["item", "time"].rows() == [("x", day(2)), ("z", day(1))]
    model = model.update(table("user item domain", ("c", "x", None), ("c", "w", "games")))
    model = model.update(table("user item", "dz", "dv"))
    domains = dict(model.data.item_details["item", "domain"].rows())
    assert domains == {"x": "toys", "z": "toys", "w": "games", "y": "unknown", "v": "unknown"}


def test_integer_ids_meet_text():
    model = popular({"user": [7, 8], "item": [10, 11]})
    same = model.update({"user": ["7", "9"], "item": ["10", "11"]})
    assert same.recommend(7)["user", "item", "score"].rows() == [(7, 11, 2)]
    mixed = model.update({"user": ["7", "007"], "item": ["10", "sku"]})
    assert mixed.data.users.labels.to_list() == ["7", "8", "007"]
    assert set(mixed.recommend(7)["item"]) == {"11", "sku"}


def test_catalogue_rows_replace_their_namesakes_and_nothing_else(camp):
    model = popular(camp).update(catalog=table("item brand stock", ("pan", None, 3), ("yurt", "Acme", 1)))
    assert model.data.catalog.sort("item")["item", "title", "brand", "price", "stock"].rows() == [
        ("lamp", "Lamp", "Acme", 15.5, None),
        ("mug", "Mug", None, 5.0, None),
        ("pan", "Pan", None, 20.0, 3),
        ("stove", "Stove", "Bolt", 40.0, None),
        ("tent", "Tent", "Acme", 99.0, None),
        ("yurt", None, "Acme", None, 1),
    ]


def test_a_catalogue_column_is_the_same_in_any_case(camp):
    model = popular(camp).update(catalog=table("item BRAND", ("tent", "Bolt")))
    assert "tent" in model.recommend("nobody", where={"brand": "Bolt"})["item"]


ROW = {"user": ["007"], "item": ["0450"], "event": ["Buy"], "domain": ["Books"]}


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"events": ROW | {"user": ["7"]}}, "1 user as new .* '7' beside '007'"),
        ({"events": ROW | {"item": ["450.0"]}}, "1 item as new .* '450.0' beside '0450'"),
        ({"events": ROW | {"event": ["buy"]}}, "1 event type as new .* 'buy' beside 'Buy'"),
        ({"events": ROW | {"item": ["9"], "domain": ["books"]}}, "1 domain as new .* 'books' beside 'Books'"),
        ({"catalog": {"item": [450], "available": [False]}}, "1 listed item as new .* '450' beside '0450'"),
        ({"friends": {"user": [8], "friend": [7]}}, "1 friend as new .* '7' beside '007'"),
        ({"events": {"user": ["007"], "item": ["9"]}}, "1 item had no domain"),
        ({"events": ROW | {"user": ["70"], "item": ["4500"]}, "catalog": {"item": ["0450"]}}, "^$"),
    ],
)
def test_names_that_an_export_may_have_mangled_are_reported(change, warning, caplog):
    model = popular(ROW)
    with caplog.at_level("WARNING", "kinrec"):
        model.update(**change)
    assert re.search(warning, caplog.text)


def test_a_catalogue_of_ids_per_domain_keeps_them_apart():
    events = {"user": "a", "item": [1, 2, 1], "domain": ["books", "books", "films"]}
    model = popular(events, catalog=events | {"title": list("ABC")}, item_ids="per-domain")
    model = model.update(catalog=table("item domain title", (1, "films", "New")))
    model = model.update(catalog=table("item available", (2, False)))
    assert sorted(model.recommend("nobody")["title"]) == ["A", "New"]


def test_friends_are_added_to_those_held(camp):
    model = popular(camp, friends=table("user friend", "XA")).update(friends=table("user friend", "XA", "YB"))
    assert model.data.friends.rows() == [("X", "A"), ("Y", "B")]
    assert (
        model.update(friends=table("user friend", "AZ"), mutual=True).recommend("Z")["source"][0] == "friends"
    )
    assert model.forget("X").data.friends.rows() == [("Y", "B")]


def test_options_for_one_file_do_not_stick(camp):
    updated = popular(camp).update({"who": ["Z"], "what": ["mug"]}, user_col="who", item_col="what")
    assert updated.history("Z")["item"].to_list() == ["mug"]
    assert updated.data.options == camp.options


def test_an_unknown_user_is_reported_and_the_rest_forgotten(camp, caplog):
    assert popular(camp).forget(["A", "typo"]).data.users.labels.to_list() == list("BCDE")
    assert "'typo'" in caplog.text


@pytest.mark.parametrize("spec", ["trending", "markov", "sgcf:steps=1"])
def test_a_model_with_no_likings_left_still_answers(spec):
    events = table("user item rating time", ("a", "x", 5, day(1)), ("b", "y", 0, day(2)))
    assert kinrec.fit(events, spec).forget("a").recommend(recent="y", exclude="none")["item"].to_list() == [
        "y"
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.update(), "nothing to update with"),
        (lambda model: model.update(model.data, weights={"buy": 2}), "cannot change --weights"),
        (lambda model: model.update(catalogue="x.csv", friends="y.csv"), "Did you mean 'catalog'"),
        (lambda model: model.forget(list("ABCDE")), "every user"),
    ],
)
def test_a_mistake_names_its_cause(camp, call, message):
    with pytest.raises(kinrec.KinrecError, match=message):
        call(popular(camp))


def test_a_scorer_of_ones_own_says_what_it_lacks(camp):
    @dataclass(frozen=True, eq=False)
    class Bare(Scorer):
        def scores(self, query): ...

    with pytest.raises(kinrec.KinrecError, match=r"Bare cannot.*updated\(change\)"):
        Recommender(Bare(camp), "bare", {}, 0).forget("A")


def test_fixed_scores_that_are_no_counts_are_kept(camp):
    model = Recommender(FixedScorer(camp, np.arange(1.0, 6)), "mine", {}, 0)
    assert model.update(table("user item", "Az")).scorer.item_scores.tolist() == [1, 2, 3, 4, 5, 1]


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*.kinrec")), ids=lambda file: file.stem)
def test_a_released_file_updates_and_forgets(file):
    model = kinrec.load(file)
    first, item = model.data.users.labels[0], model.data.items.labels[-1]
    today = table("user item time", *((user, item, datetime(2025, 6, 1, tzinfo=UTC)) for user in "pqr"))
    changed = model.update(today).forget(first)
    assert changed.recommend_all(k=3)["user"].n_unique() == model.data.n_users + 2
    if model.scorer.kind == "fixed":
        assert_frame_equal(changed.recommend_all(), kinrec.fit(changed.data, model.spec).recommend_all())
    if model.name == "herograph":
        np.testing.assert_allclose(changed.scorer.item_bias, item_bias(changed.data, 1, 1), atol=1e-5)


def test_trending_follows_the_latest_events():
    model = kinrec.fit(
        table("user item time", *((user, "old", day(1)) for user in "abc")), "trending:half_life=1"
    )
    model = model.update(table("user item time", ("a", "new", day(3)), ("b", "new", day(3))))
    assert model.recommend("nobody")["item", "score"].rows() == [("new", 2), ("old", 0.75)]


def test_a_stock_update_does_not_call_the_other_items_unlisted(caplog):
    model = popular(table("user item", "ax", "by"), catalog=table("item title", "xX", "yY"))
    with caplog.at_level("INFO", "kinrec"):
        model = model.update(catalog={"item": ["x"], "Availability": ["out of stock"]})
    assert "Took 1 catalogue row" in caplog.text
    assert "not listed" not in caplog.text
    assert model.recommend("new").select("item", "title").rows() == [("y", "Y")]
