"""What every fitted model must do at work: visits, candidates, reasons, updates and forgetting."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from polars.testing import assert_frame_equal

import kinrec
from kinrec.models.registry import MODELS
from kinrec.recommender.people import Person

SECRET = "someone-who-asked-to-be-forgotten"
LATER = datetime(2024, 1, 3, tzinfo=UTC)


@pytest.fixture(scope="module")
def data(checkerboard):
    """The checkerboard, with a user who likes so much that they anchor a group, and an item of their own."""
    theirs = [*checkerboard["item"].unique().sort().head(20), "only-theirs-and-no-one-elses"]
    events = pl.concat([checkerboard, events_of({SECRET: theirs}, checkerboard["time"].max())])
    friends = [("u0", "u4"), ("u0", SECRET), (SECRET, "u1"), ("shy", "u2"), ("shy", "u6"), ("loner", "ghost")]
    return kinrec.read(
        events.with_columns(
            domain=pl.when(pl.col("item").str.contains("[0-4]")).then(pl.lit("low")).otherwise(pl.lit("high"))
        ),
        friends=pl.DataFrame(friends, schema=["user", "friend"], orient="row"),
    )


@pytest.fixture(scope="module", params=MODELS)
def model(request, data):
    return kinrec.fit(data, request.param, device="cpu")


@pytest.fixture
def personal(model):
    if model.name in ("popular", "trending"):
        pytest.skip("gives everyone the same list")
    return model


def events_of(baskets, time=LATER):
    rows = [(user, item, time) for user, items in baskets.items() for item in items]
    return pl.DataFrame(rows, schema=["user", "item", "time"], orient="row")


def clubs(lists):
    return set(lists["item"].str.head(1))


def tensors(model, tmp_path):
    """Return every tensor of the model's file as bytes, with the tables uncompressed."""
    model.save(tmp_path / "m.kinrec")
    for tensor in safetensors.numpy.load((tmp_path / "m.kinrec").read_bytes()[52:]).values():
        raw = tensor.tobytes()
        yield pl.read_ipc(raw).serialize() if raw.startswith(b"ARROW1") else raw


def test_plain_answers_are_the_lists_of_recommend(model):
    people = [Person("u1"), Person(None, ["c1", "zz"]), Person("u1", ["d2"]), Person("shy"), Person("nobody")]
    answers = model.answer(people, k=3, deny=["c2"])
    for (user, recent), answer in zip(people, answers, strict=True):
        expected = model.recommend(user, 3, recent=recent, deny=["c2"]).drop("user")
        assert_frame_equal(pl.DataFrame(answer.items, expected.schema), expected, rel_tol=1e-3, abs_tol=1e-4)
    assert [answer.skipped for answer in answers] == [[], ["zz"], [], [], []]
    json.dumps(answers)


def test_recent_items_lift_their_club_for_a_known_user(personal):
    def mean_rank(**recent):
        ranked = personal.rank("u0", personal.data.items.labels, **recent)
        return ranked.filter(pl.col("item").str.contains("^c[3-9]"))["rank"].mean()

    assert mean_rank(recent=["c1", "c2"]) < mean_rank() - 1


def test_someone_with_only_friends_gets_what_they_like(model, checkerboard):
    first, second = (set(checkerboard.filter(user=user)["item"]) for user in ("u2", "u6"))
    lists = model.recommend("shy", k=12)
    assert lists["source"].to_list() == ["friends"] * 12
    assert set(lists["item"][: len(first & second)]) == first & second
    assert set(lists["item"][: len(first | second)]) == first | second
    assert set(model.explain("shy", lists["item"][0])["id"]) == {"u2", "u6", None}
    assert set(model.recommend("loner")["source"]) == {"popular"}


def test_rank_gives_every_candidate_back_in_the_order_of_the_scores(model):
    candidates = ["zz", "a1", "b2", "a2", "c3", "yy", "a1", "a3"]
    ranked = model.rank("u0", candidates)
    assert_frame_equal(ranked[:5], model.recommend("u0", allow=candidates, exclude="none"))
    assert ranked[5:]["user", "rank", "item", "score"].rows() == [
        ("u0", 6, "zz", None),
        ("u0", 7, "yy", None),
    ]


@pytest.mark.parametrize(
    ("user", "recent"), [("u0", None), ("u0", ["a1", "c2"]), (None, ["a1", "a7"]), ("shy", None), ("x", None)]
)
def test_shares_sum_to_the_score(model, user, recent):
    for item, score in model.rank(user, ["a3", "c4", "b8"], recent=recent)["item", "score"].rows():
        shares = model.explain(user, item, recent=recent, k=1000).filter(measure="share")["weight"]
        assert shares.is_empty() or shares.sum() == pytest.approx(score, rel=1e-3, abs=1e-4)


def test_a_recommendation_has_reasons(model):
    assert len(model.explain("u1", model.recommend("u1")["item"][0]))


def test_an_update_serves_new_users_and_new_items(personal):
    fans = {f"u{user}": ["b-new"] for user in range(1, 90, 4)}
    # The first event puts the new item next to its club within a session.
    today = events_of({user: ["b1", *items] for user, items in fans.items()} | {"new": ["c1", "c2", "c3"]})
    updated = personal.update(today)
    lists = updated.recommend("new", k=4, deny=["only-theirs-and-no-one-elses"])
    assert (clubs(lists), set(lists["source"])) == ({"c"}, {"model"})
    assert "b-new" in updated.recommend("u101", k=5, recent=["b1"])["item"]
    specs = getattr(personal.scorer, "specs", [personal.spec])
    if not any(spec.startswith("herograph") for spec in specs):  # its bias offers a sudden hit to everyone
        assert "b-new" not in updated.recommend("u102", k=3)["item"]
    assert clubs(updated.similar("b-new", k=3)) == {"b"}
    assert "b-new" not in personal.data.items.labels


def test_newcomers_who_share_nothing_with_the_rest_get_lists(model):
    updated = model.update(events_of({"p": "xy", "q": "xy", "r": "x"}))
    lists = updated.recommend_all(k=100)
    assert lists["score"].is_finite().all()
    assert "y" in lists.filter(user="r")["item"]


def test_an_update_with_what_is_held_changes_nothing(model, data):
    again = model.update(data)
    assert_frame_equal(again.data.events, data.events)
    assert_frame_equal(again.recommend_all(), model.recommend_all(), rel_tol=1e-4, abs_tol=1e-5)


def test_an_update_is_the_same_before_and_after_a_save(model, tmp_path):
    today = events_of({"u0": ["d1", "fresh"], "new": ["d1", "d2"]})
    model.save(tmp_path / "m.kinrec")
    kinrec.load(tmp_path / "m.kinrec").update(today).save(tmp_path / "m.kinrec")
    assert_frame_equal(
        kinrec.load(tmp_path / "m.kinrec").recommend_all(), model.update(today).recommend_all()
    )


def test_an_item_marked_unavailable_is_evidence_but_never_returned(model):
    gone = model.update(catalog={"item": ["c1"], "available": [False]})
    for lists in gone.recommend(["u1", "shy", "nobody"], k=100), gone.similar(k=100), gone.recommend_all(100):
        assert "c1" not in lists["item"]
    assert_frame_equal(gone.recommend(recent=["c1"]), model.recommend(recent=["c1"]))


def test_forgetting_leaves_no_trace_in_the_file(model, tmp_path):
    traces = [SECRET.encode(), b"only-theirs-and-no-one-elses"]
    assert all(any(trace in raw for raw in tensors(model, tmp_path)) for trace in traces)
    if (vectors := model.scorer.vectors("user")) is not None:
        traces.append(vectors[model.data.users.find([SECRET])[0], :8].tobytes())
    rest = model.forget([SECRET])
    assert not any(trace in raw for raw in tensors(rest, tmp_path) for trace in traces)
    assert len(rest.data.events) == 840
    assert len(rest.data.friends) == 4
    assert set(rest.recommend(SECRET)["source"]) == {"popular"}


def test_a_forgotten_id_does_not_ride_along_in_the_buffer_of_the_others(tmp_path):
    users = [*(f"a-user-with-a-long-name-{number}" for number in range(50)), SECRET]
    rest = kinrec.fit({"user": users, "item": "x"}, "popular").forget(SECRET)
    assert not any(SECRET.encode() in raw for raw in tensors(rest, tmp_path))


def test_forgetting_leaves_the_others_their_lists(personal):
    lists = personal.forget(["u0", "u1", SECRET]).recommend_all(k=2, exclude="none")
    own_club = pl.Series(["abcd"[int(user[1:]) % 4] for user in lists["user"]])
    assert len(lists) == 236
    assert (lists["item"].str.head(1) == own_club).mean() > 0.95


def test_exported_vectors_give_the_scores_or_another_model_is_named(model, tmp_path):
    if model.scorer.vectors("item") is None:
        with pytest.raises(kinrec.KinrecError, match="Fit sgcf"):
            model.export(tmp_path / "out")
        assert not (tmp_path / "out").exists()
        return
    model = model.update(events_of({"new": ["a1", "fresh"]})).forget("u0")
    assert model.export(tmp_path) == json.loads((tmp_path / "vectors.json").read_text())
    users, items = (pl.read_parquet(tmp_path / f"{side}.parquet") for side in ("users", "items"))
    for user in "u3", "new":
        lists = model.recommend(user).join(items, "item", maintain_order="left")
        products = lists["vector"].to_numpy() @ users.filter(user=user)["vector"][0].to_numpy()
        np.testing.assert_allclose(products, lists["score"], rtol=1e-3, atol=1e-4)


def test_threads_get_the_answers_of_one(model):
    def ask(model, number):
        user, recent = f"u{number}", [f"a{number % 10}"]
        return (
            model.recommend(user, recent=recent, where={"domain": "low"}).rows(),
            model.answer([Person(None, recent)]),
            model.history(user).rows(),
        )

    fresh = model.forget([])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, [fresh] * 16, range(16))) == [ask(fresh, number) for number in range(16)]


def test_saglg_names_groups_and_survives_losing_an_anchor(model):
    if model.name != "saglg":
        return
    reasons = model.explain("u1", model.recommend("u1")["item"][0]).filter(kind="group")
    assert len(reasons)
    assert set(reasons["id"].cast(int)) <= set(model.groups("u1")["group"])
    assert SECRET in model.groups()["anchor_user"]
    changed = model.forget(SECRET).forget("u5").update(events_of({"new": ["b1", "b2"]}))
    expected = model.groups()["anchor_user"].replace([SECRET, "u5"], None)
    assert changed.groups()["anchor_user"].to_list() == expected.to_list()
    assert changed.groups("new")["closeness"].sum() == pytest.approx(1)


def test_herograph_names_other_domains_and_its_bias_follows_events(model):
    if model.name != "herograph":
        return
    reasons = model.explain("u0", "a1").filter(kind="domain")
    assert set(reasons["id", "measure"].rows()) == {("high", "likeness"), ("low", "share")}
    updated = model.update(events_of({f"u{user}": ["d1"] for user in range(40)}))
    refit = kinrec.fit(updated.data, "herograph:steps=0")
    np.testing.assert_allclose(updated.scorer.item_bias, refit.scorer.item_bias, atol=1e-5)
