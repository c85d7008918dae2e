import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kinrec
from kinrec.graph import cooccurrence
from kinrec.scoring.scorer import Query


def log(*rows, columns=("user", "item")):
    return pl.DataFrame(rows, schema=columns, orient="row")


def test_scores_follow_the_formula(checkerboard):
    model = kinrec.fit(checkerboard[:500], "itemgraph:damping=0.3,activity=0.8,sharpness=1.5")
    liked = model.data.liked.toarray()
    counts, degrees = liked.sum(axis=1), liked.sum(axis=0)
    links = (degrees[:, None] ** -0.7 * (liked.T * counts**-0.8 @ liked) * degrees**-0.3) ** 1.5
    np.fill_diagonal(links, 0)
    scores = model.scorer.scores(Query(np.arange(len(liked))))
    np.testing.assert_allclose(scores, liked @ links, rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("spec", ["itemgraph", "itemgraph:decay=1", "ease"])
def test_a_visitor_with_a_users_history_gets_that_users_list(spec, checkerboard):
    model = kinrec.fit(checkerboard, spec)
    history = checkerboard.filter(user="u5")["item"].to_list()
    known, visitor = model.recommend("u5", k=3), model.recommend(recent=[history[3], *history], k=3)
    assert_frame_equal(visitor["item", "score"], known["item", "score"])


def test_with_a_decay_the_latest_item_leads(checkerboard):
    model = kinrec.fit(checkerboard, "itemgraph:decay=2")
    assert model.recommend(recent=["a1", "a2", "b1"], k=1)["item"][0][0] == "b"
    assert model.recommend("u0", recent=["d1"], k=1)["item"][0][0] == "d"


def test_items_that_no_link_reaches_come_by_popularity():
    rows = [("ann", "odd"), *((f"u{n}", item) for size, item in enumerate("abcd", 1) for n in range(size))]
    assert kinrec.fit(log(*rows), "itemgraph").recommend("ann")["item"].to_list() == list("dcba")


def test_a_huge_history_costs_its_length_and_not_the_square(monkeypatch):
    products, pruned = [], cooccurrence._pruned
    monkeypatch.setattr(
        cooccurrence, "_pruned", lambda block, *rest: products.append(block.nnz) or pruned(block, *rest)
    )
    model = kinrec.fit(
        pl.DataFrame({"user": "robot", "item": range(20_000)}), "itemgraph:span=50,neighbours=5"
    )
    assert sum(products) == 20_000 * 50
    assert model.scorer.links.nnz == 20_000 * 5


def test_event_types_choose_where_links_start_and_end():
    rows = [(user, item, "view") for user in "abc" for item in ("tent", "map", "stove")]
    rows += [
        ("a", "stove", "Buy"),
        ("x", "tent", "view"),
        ("x", "pan", "Buy"),
        ("y", "pan", "view"),
        ("y", "lid", "view"),
    ]
    events = log(*rows, columns=("user", "item", "event"))
    bought = kinrec.read(events).event_types[0]
    toward = kinrec.fit(events, f"itemgraph:toward={bought}").recommend(recent=["tent"])
    assert set(toward.filter(pl.col("score") > 1e-9)["item"]) == {"stove", "pan"}
    start = kinrec.fit(events, f"itemgraph:event={bought}").recommend("x")
    assert start.filter(pl.col("score") > 1e-9)["item"].to_list() == ["lid"]
    with pytest.raises(kinrec.KinrecError, match="Unknown event type 'sold'"):
        kinrec.fit(events, "itemgraph:toward=sold")


def test_ease_refuses_a_matrix_that_cannot_fit():
    with pytest.raises(
        kinrec.KinrecError, match=r"ease on 1 users and 1,000,000 items needs about 11,176 GB"
    ):
        kinrec.fit(pl.DataFrame({"user": 0, "item": range(1_000_000)}), "ease")


def test_ease_on_the_most_popular_items_ignores_the_others(camp):
    lists = kinrec.fit(camp, "ease:most_items=3").recommend(recent=["tent", "mug"])
    assert lists["item"].to_list() == ["stove", "lamp", "pan"]
    assert (lists["score"] > 0).to_list() == [True, True, False]
