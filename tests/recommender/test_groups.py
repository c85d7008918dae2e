import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kinrec

SPEC = "saglg:groups=2,membership=0.5,start=random,steps=1"
LIKES = {
    "ann": ["tent", "stove", "lamp", "map"],
    "bob": ["tent", "stove", "map"],
    "cat": ["tent", "stove"],
    "dan": ["tent"],
    "eve": ["pan", "mug", "wok"],
    "fay": ["pan", "mug"],
    "gus": ["pan"],
    "hermit": ["cave"],
}
EVENTS = pl.DataFrame([(u, i) for u in LIKES for i in LIKES[u]], schema=["user", "item"], orient="row")


@pytest.fixture(scope="module")
def model():
    titles = pl.DataFrame({"item": ["tent", "stove", "pan"], "title": ["Tent", "Stove", "Pan"]})
    return kinrec.fit(kinrec.read(EVENTS, catalog=titles), SPEC)


def test_lists_each_groups_size_anchors_and_typical_items(model):
    assert model.groups(k=2).rows() == [
        (1, 4, 4, "ann", "tent", "Tent", ["tent", "stove"], ["Tent", "Stove"]),
        (2, 3, 3, "eve", "pan", "Pan", ["pan", "mug"], ["Pan", None]),
    ]


def test_lists_a_users_groups(model):
    assert model.groups("gus").select("group", "closeness", "anchor_user").rows() == [(2, 1.0, "eve")]
    assert model.groups("hermit").is_empty()


def test_a_users_groups_come_closest_first_and_ids_keep_their_type():
    events = pl.DataFrame({"user": [1, 1, 1, 2, 2, 2, 3], "item": [7, 8, 9, 9, 10, 11, 11]})
    groups = kinrec.fit(events, f"{SPEC},membership=1").groups(3)
    assert groups["anchor_user"].to_list() == [2, 1]
    assert groups["closeness"].sum() == pytest.approx(1)
    assert groups["typical_items"].dtype == pl.List(pl.Int64)


def test_an_item_that_everyone_likes_is_not_the_most_typical():
    events = pl.concat([EVENTS, pl.DataFrame({"user": list(LIKES), "item": "bag"})])
    groups = kinrec.fit(events, SPEC).groups(k=1)
    assert "bag" in groups["anchor_item"]
    assert ["bag"] not in groups["typical_items"].to_list()


def test_groups_survive_save_and_load(model, tmp_path):
    model.save(tmp_path / "m.kinrec")
    loaded = kinrec.load(tmp_path / "m.kinrec")
    assert_frame_equal(loaded.groups(), model.groups())
    assert_frame_equal(loaded.groups("bob"), model.groups("bob"))


def test_mistakes_name_their_cause(model):
    with pytest.raises(kinrec.KinrecError, match="User 'zed' has no events"):
        model.groups("zed")
    with pytest.raises(kinrec.KinrecError, match="popular model has no groups"):
        kinrec.fit(EVENTS, "popular").groups()


def test_inspect_shows_the_groups_by_title(model, cli):
    model.save("m.kinrec")
    assert "Group 1: 4 users and 4 items, around user ann and Tent" in cli("inspect", "m.kinrec").stdout
    assert cli("inspect", "m.kinrec", "--user", "gus").stdout.splitlines() == [
        "Group 2 (closeness 1.00): 3 users and 3 items, around user eve and Pan",
        "  Typical: Pan; mug; wok",
    ]
    assert "In no group" in cli("inspect", "m.kinrec", "--user", "hermit").stdout
    EVENTS.write_csv("events.csv")
    assert "is no model" in cli("inspect", "events.csv", "--user", "gus", status=2).stderr
