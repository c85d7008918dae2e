import pickle
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import kinrec
from kinrec.recommender import recommender
from kinrec.scoring import topk
from kinrec.scoring.scorer import Scorer


@pytest.fixture(scope="module")
def model(camp):
    return kinrec.fit(camp, "popular")


def test_the_frame_speaks_the_users_ids(model):
    assert model.recommend(["D", "nobody"], k=1).to_dicts() == [
        {
            "user": "D",
            "rank": 1,
            "item": "lamp",
            "score": 3,
            "source": "popular",
            "domain": "camp",
            "title": "Lamp",
        },
        {
            "user": "nobody",
            "rank": 1,
            "item": "tent",
            "score": 5,
            "source": "popular",
            "domain": "camp",
            "title": "Tent",
        },
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["lamp", "pan"]),
        ({"domain": "kitchen"}, ["pan", "mug"]),
        ({"allow": {"mug", "tent", "never-sold"}}, ["mug"]),
        ({"allow": []}, []),
        ({"deny": "lamp"}, ["pan", "mug"]),
        ({"deny": pl.DataFrame({"item": ["lamp"]})}, ["pan", "mug"]),
        ({"where": {"brand": "Bolt"}}, ["pan"]),
        ({"where": {"price": ["5", 15.5]}}, ["lamp", "mug"]),
        ({"exclude": "none", "recent": ["tent"]}, ["tent", "stove"]),
        ({"exclude": "recent", "recent": ["tent"]}, ["stove", "lamp"]),
        ({"exclude": ["buy"]}, ["stove", "lamp"]),
        ({"exclude": []}, ["tent", "stove"]),
        ({"recent": ["lamp"]}, ["pan", "mug"]),
        ({"domain": "kitchen", "deny": ["pan"], "exclude": ["buy"]}, ["stove", "mug"]),
    ],
)
def test_filters_apply_before_the_cut(model, options, expected):
    assert model.recommend("D", k=2, **options)["item"].to_list() == expected


def test_each_domain_is_ranked_from_one(model):
    lists = model.recommend(["E", "C"], k=2, per_domain=True)
    assert lists["user", "item", "rank"].rows() == [
        ("E", "lamp", 1),
        ("E", "stove", 1),
        ("E", "pan", 2),
        ("C", "pan", 1),
        ("C", "mug", 2),
    ]


def test_an_unavailable_item_is_never_returned():
    events = pl.DataFrame({"user": ["a", "a", "a", "b"], "item": ["x", "y", "z", "y"]})
    model = kinrec.fit(events, "popular", catalog=pl.DataFrame({"item": ["y"], "available": [False]}))
    assert set(model.recommend("nobody")["item"]) == {"x", "z"}
    assert model.similar("x")["item"].to_list() == ["z"]


def test_filters_read_text_as_people_write_it():
    events = {"user": "a", "item": [1, 2, 1], "domain": ["books", "books", "films"]}
    catalog = events | {"price": ["9.90", "5", "5"], "used": ["Yes", "no", "no"]}
    model = kinrec.fit(events, "popular", catalog=catalog, item_ids="per-domain")
    for filters in (
        {"where": {"price": "9.9"}},
        {"where": {"used": True}},
        {"domain": "books", "allow": ["1"]},
    ):
        assert model.recommend("nobody", **filters)["domain", "item"].rows() == [("books", 1)]
    assert model.rank("a", [1], domain="films")["domain", "item"].rows() == [("films", 1)]


def test_integer_ids_come_back_as_integers():
    model = kinrec.fit(pl.DataFrame({"user": [7, 8, 8], "item": [10, 10, 11]}), "popular")
    assert model.recommend("7")["user", "item"].rows() == [(7, 11)]
    assert model.recommend(np.array([7, 99]), k=1)["user", "item"].rows() == [(7, 11), (99, 10)]
    assert model.recommend("007", k=1)["user", "item"].rows() == [("007", 10)]


def test_recent_items_go_to_their_own_user(model):
    lists = model.recommend(["D", "E"], k=1, recent={"D": ["lamp"]})
    assert lists["item"].to_list() == ["pan", "stove"]


def test_nobody_gets_an_empty_frame_with_the_usual_columns(model):
    assert model.recommend([]).schema == model.recommend("D").schema


def test_small_blocks_give_the_same_lists(model, monkeypatch):
    whole = model.recommend_all(exclude="none"), model.similar()
    monkeypatch.setattr(topk, "BLOCK_SCORES", 10)
    monkeypatch.setattr(recommender, "_ROWS_A_FRAME", 3)
    assert len(list(model.stream_all(exclude="none"))) == 5
    assert model.recommend_all(exclude="none").equals(whole[0])
    assert model.similar().equals(whole[1])


def test_ranges_of_users_add_up_to_everyone(model):
    parts = [part for start in (0, 2, 4, 6) for part in model.stream_all(users=slice(start, start + 2))]
    assert pl.concat(parts).equals(model.recommend_all())


def test_similar_leaves_an_item_out_of_its_own_list_as_exclude_says(model):
    assert model.similar("pan", k=1)["item"].to_list() == ["lamp"]
    assert model.similar("pan", k=1, exclude="none")["item"].to_list() == ["pan"]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, ["tent", "pan", "mug", "stove", "yurt"]),
        ({"exclude": "seen"}, ["pan", "mug", "yurt"]),
        ({"domain": "kitchen"}, ["pan", "mug", "stove"]),
        ({"deny": ["yurt", "stove"]}, ["tent", "pan", "mug"]),
        ({"allow": iter(["yurt", "mug"])}, ["mug", "yurt"]),
        ({"allow": []}, []),
    ],
)
def test_rank_drops_only_what_a_filter_names(model, filters, expected):
    model = model.update(catalog={"item": ["stove"], "available": [False]})
    ranked = model.rank("D", ["yurt", "stove", "mug", "tent", "pan"], **filters)
    assert ranked["item", "rank"].rows() == [(item, rank) for rank, item in enumerate(expected, 1)]
    assert set(ranked.filter(pl.col("score").is_null())["item"]) == {"stove", "yurt"} & set(expected)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, [("lamp", "Lamp"), ("yurt", "Yurt"), ("typo", None), ("wok", "Wok")]),
        ({"where": {"brand": "Acme"}}, [("lamp", "Lamp"), ("yurt", "Yurt")]),
        ({"domain": "kitchen"}, [("wok", "Wok")]),
        ({"domain": "kitchen", "where": {"brand": "Acme"}}, []),
    ],
)
def test_rank_judges_an_item_with_no_events_by_its_catalogue_row(model, filters, expected):
    new = {"item": ["yurt", "wok"], "title": ["Yurt", "Wok"], "brand": ["Acme", "Bolt"]}
    model = model.update(catalog=new | {"domain": ["camp", "kitchen"]})
    assert model.rank("D", ["yurt", "typo", "wok", "lamp"], **filters)["item", "title"].rows() == expected


def test_rank_finds_a_listed_item_in_its_own_domain():
    events = {"user": "a", "item": [1, 1], "domain": ["books", "films"]}
    model = kinrec.fit(events, "popular", catalog=events | {"item": [9, 9]}, item_ids="per-domain")
    assert model.rank("a", [9, 1], domain="films")["domain", "item"].rows() == [("films", 1), ("films", 9)]
    assert model.rank("a", ["books:9"])["domain", "item"].rows() == [("books", 9)]


def test_rank_serves_a_visitor_who_has_touched_nothing(model):
    assert model.rank(None, ["mug", "tent"])["item", "source"].rows() == [
        ("tent", "popular"),
        ("mug", "popular"),
    ]


def test_a_model_in_use_can_be_sent_to_another_process(model):
    lists = model.recommend("D", where={"brand": "Acme"}, exclude=["buy"])
    assert (
        pickle.loads(pickle.dumps(model))
        .recommend("D", where={"brand": "Acme"}, exclude=["buy"])
        .equals(lists)
    )


def test_history_is_newest_first(model):
    assert model.history("C", k=2).rows() == [
        ("lamp", "camp", "Lamp", "view"),
        ("stove", "kitchen", "Stove", "view"),
    ]
    assert model.history("nobody").is_empty()


def test_explains_by_the_users_own_items(checkerboard):
    model = kinrec.fit(checkerboard, "sgcf")
    reasons = model.explain("u0", model.recommend("u0")["item"][0])
    assert set(reasons["id"]) == set(checkerboard.filter(user="u0")["item"])
    assert set(reasons["measure"]) == {"likeness"}


def test_embeddings_give_the_scores(checkerboard):
    model = kinrec.fit(checkerboard, "sgcf:steps=5")
    _, _, item, score, _ = model.recommend("u3").row(0)
    user_vector = model.embeddings("user").filter(user="u3")["vector"][0]
    assert user_vector.dot(model.embeddings("item").filter(item=item)["vector"][0]) == pytest.approx(
        score, rel=1e-5
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.recommend(), "Name a user"),
        (lambda model: model.recommend("A", k=0), "from 1 up"),
        (lambda model: model.recommend("A", domain="kichen"), "Did you mean 'kitchen'"),
        (lambda model: model.recommend("A", alow=[]), "Did you mean 'allow'"),
        (lambda model: model.recommend("A", where={"brnad": "x"}), "Did you mean 'brand'"),
        (lambda model: model.recommend("A", exclude=["buys"]), "Did you mean 'buy'"),
        (lambda model: model.recommend(["A", "B"], recent=["tent"]), "belong to one user"),
        (lambda model: model.recommend("A", exclude=None), "value of exclude"),
        (lambda model: model.recommend("A", exclude=["seen", "buy"]), "alone"),
        (lambda model: model.recommend("A", where="a=b"), "maps catalogue columns"),
        (lambda model: model.similar("yurt"), "'yurt' has no events"),
        (lambda model: model.similar("tent", exclude="sen"), "Did you mean 'seen'"),
        (lambda model: model.rank(["A", "B"], ["tent"]), "one user at a time"),
        (lambda model: model.embeddings(), "no item vectors"),
    ],
)
def test_a_mistake_names_its_cause(model, call, message):
    with pytest.raises(kinrec.KinrecError, match=message):
        call(model)


def test_a_model_of_ones_own_fits_saves_and_evaluates(camp, tmp_path):
    @dataclass(frozen=True, eq=False)
    class RarestScorer(Scorer):
        kind = "rarest"
        counts: np.ndarray

        def scores(self, query):
            return np.tile(-self.counts, (len(query), 1)).astype(np.float32)

    class Rarest(kinrec.Model):
        name = "rarest"

        def fit(self, data, run):
            return RarestScorer(data, data.popularity)

    kinrec.fit(camp, Rarest()).save(tmp_path / "m.kinrec")
    assert kinrec.load(tmp_path / "m.kinrec").recommend("E", k=2)["item"].to_list() == ["mug", "pan"]
    test = pl.DataFrame({"user": ["E"], "item": ["mug"], "domain": ["kitchen"]})
    assert kinrec.evaluate(camp, Rarest(), test=test, k=1).table["model", "hit@1"].row(0) == ("rarest", 1)
