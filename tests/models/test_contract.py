"""What every model must do."""

import logging
import random

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

import kinrec
from kinrec.models.registry import MODELS, parse

SPECS = [*MODELS, *(f"{name}:paper" for name in MODELS if parse(name).paper)]
IMPERSONAL = ("popular", "trending")
EVERYONE = [f"u{user}" for user in range(120)]


@pytest.fixture(scope="module", params=SPECS)
def model(request, checkerboard):
    return kinrec.fit(checkerboard, request.param, device="cpu")


@pytest.fixture
def personal(model):
    if model.name in IMPERSONAL:
        pytest.skip("gives everyone the same list")
    return model


def clubs(lists):
    return lists["item"].str.head(1)


def test_finds_the_planted_pattern(personal):
    # A session model needs the visit under way; the history stands in for it.
    data = personal.data
    visits = {
        user: data.items.labels.gather(data.liked[[data.users.find([user])[0]]].indices) for user in EVERYONE
    }
    lists = personal.recommend(EVERYONE, k=3, recent=visits if personal.spec.startswith("dgrec") else None)
    own_club = pl.Series(["abcd"[int(user[1:]) % 4] for user in lists["user"]])
    assert len(lists) == 360
    assert (clubs(lists) == own_club).mean() >= 0.97


def test_serves_a_visitor_from_recent_items(personal):
    lists = personal.recommend(recent=["c1", "never-sold", "c2"], k=4)
    assert set(clubs(lists)) == {"c"}
    assert not {"c1", "c2"} & set(lists["item"])
    assert lists["source"].to_list() == ["recent"] * 4


def test_similar_items_are_of_the_same_club(model):
    lists = model.similar(["b3", "d0"], k=5)
    assert clubs(lists).to_list() == ["b"] * 5 + ["d"] * 5
    assert (lists["item"] != lists["query"]).all()


def test_an_unknown_user_gets_a_full_popular_list(model):
    lists = model.recommend("nobody", k=5)
    assert lists["source"].to_list() == ["popular"] * 5


def test_a_list_is_as_long_as_the_eligible_items_allow(model, checkerboard):
    lists = model.recommend("u0", k=1000)
    assert lists["rank"].to_list() == list(range(1, 34))
    assert lists["score"].is_finite().all()
    assert lists["score"].is_sorted(descending=True)
    assert not set(lists["item"]) & set(checkerboard.filter(user="u0")["item"])


def test_scores_depend_on_neither_the_filters_nor_the_batch(model):
    alone = model.recommend("u1", k=40, allow=["a1", "c2", "d3", "d4"], deny=["d4"])
    together = model.recommend(["u7", "nobody", "u1"], k=40).filter(user="u1")
    assert set(alone["item"]) == {"a1", "c2", "d3"}
    expected = alone.join(together, on="item", maintain_order="left")["score_right"]
    np.testing.assert_allclose(alone["score"], expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("user", "recent"), [("u0", None), (None, ["a1"])])
def test_every_listed_item_has_a_reason(model, user, recent):
    for item, score in model.recommend(user, k=40, recent=recent).select("item", "score").rows():
        reasons = model.explain(user, item, recent=recent, k=100)
        assert len(reasons), item
        if len(shares := reasons.filter(measure="share")):
            assert shares["weight"].sum() == pytest.approx(score, rel=1e-3, abs=1e-4), item


def test_survives_save_and_load(model, tmp_path):
    model.save(tmp_path / "m.kinrec")
    loaded = kinrec.load(tmp_path / "m.kinrec")
    assert loaded.settings == model.settings
    assert_frame_equal(loaded.recommend_all(), model.recommend_all())
    assert_frame_equal(loaded.recommend("u2", recent=["a1"]), model.recommend("u2", recent=["a1"]))
    assert_frame_equal(loaded.explain("u2", "c1"), model.explain("u2", "c1"))


def test_its_spec_and_seed_fit_it_again_and_leave_global_state_alone(model, checkerboard):
    def state():
        generators = torch.get_rng_state().tolist(), random.getstate(), str(np.random.get_state())  # noqa: NPY002
        return generators, torch.get_num_threads(), list(logging.root.handlers)

    before = state()
    again = kinrec.fit(checkerboard, model.spec, device="cpu")
    assert state() == before
    assert_frame_equal(again.recommend_all(), model.recommend_all(), check_exact=True)


AWKWARD = {
    "star": [(user, 0) for user in range(30)] + [(0, 1)],
    "many pieces": [(user, user) for user in range(30)],
    "one user": [(0, item) for item in range(5)],
    "one event": [(0, 0)],
    "a user with every item": [(0, item) for item in range(6)] + [(1, 0), (2, 1), (2, 3)],
}


@pytest.mark.parametrize("shape", AWKWARD)
@pytest.mark.parametrize("spec", SPECS)
def test_trains_on_awkward_graphs(spec, shape):
    events = pl.DataFrame(AWKWARD[shape], schema=["user", "item"], orient="row").with_row_index("time")
    lists = kinrec.fit(events, spec).recommend_all(k=100)
    assert len(lists) == events["user"].n_unique() * events["item"].n_unique() - len(events)
    assert lists["score"].is_finite().all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("spec", SPECS)
def test_trains_on_a_gpu(spec, checkerboard):
    lists = kinrec.fit(checkerboard, spec, device="cuda").similar("b3", k=5)
    assert set(clubs(lists)) == {"b"}
