import json
from pathlib import Path

import polars as pl
import pytest

import kinrec
from kinrec.data.shop import make_shop

SHOP = make_shop(80)


def table(text):
    return pl.DataFrame([pair.split(":") for pair in text.split()], schema=["user", "item"], orient="row")


TRAIN, TEST = table("a:x b:x c:x b:y c:y d:z"), table("a:z b:new c:z")
LISTS = table("a:x a:y a:y a:odd a:z b:new nobody:x").with_row_index("rank")


def scored(lists, **options):
    return kinrec.evaluate(TRAIN, [], test=TEST, lists={"theirs": lists}, **{"k": 3} | options)


def test_seen_items_and_repeats_go_unknown_items_stay_and_no_list_scores_zero():
    report = scored(LISTS.reverse())
    assert report.per_user.filter(model="theirs")["user", "mrr@3"].rows() == [
        ("a", 1 / 3),
        ("b", 1),
        ("c", 0),
    ]
    assert report.results[0]["lists"] == {
        "rows": 7,
        "rows_of_unscored_users": 1,
        "repeats_struck_out": 1,
        "seen_items_struck_out": 1,
        "unknown_items_struck_out": 0,
        "unknown_items_kept": 2,
        "missing_lists_scored_zero": 1,
        "lists_shorter_than_3": 1,
    }
    assert report.table["model", "fit_seconds", "auc", "coverage@3"].row(0) == ("theirs", None, None, 2 / 3)


def test_known_items_strikes_out_the_unknown_ones():
    rows = scored(LISTS, known_items=True).per_user.filter(model="theirs")
    assert rows["user", "mrr@3"].rows() == [("a", 0.5), ("c", 0)]


def test_a_higher_score_is_better():
    by_score = LISTS.select("user", "item", score=-pl.col("rank").cast(pl.Float64)).reverse()
    assert scored(by_score).per_user.equals(scored(LISTS).per_user)


@pytest.mark.parametrize("split", ["time", "last", "random"])
@pytest.mark.parametrize("item_ids", ["shared", "per-domain"])
def test_our_own_lists_from_the_split_handed_out_score_as_the_model_does(split, item_ids):
    options = {"seed": 3, "item_ids": item_ids}
    train, _ = kinrec.split(SHOP.events, split, **options)
    lists = kinrec.fit(train, "markov", **options).recommend_all(k=20, per_domain=True)
    rows = kinrec.evaluate(SHOP.events, "markov", split=split, lists={"copy": lists}, **options).per_user
    ours, theirs = (rows.filter(model=name).drop("model", "auc") for name in ("markov", "copy"))
    assert ours.equals(theirs)


def test_the_next_item_split_comes_with_its_sessions(checkerboard):
    train, test = kinrec.split(checkerboard, "last", task="next-item")
    given = kinrec.evaluate(train, "markov", test=test, task="next-item")
    assert test["session"].n_unique() == 120
    assert given.per_user.equals(
        kinrec.evaluate(checkerboard, "markov", split="last", task="next-item").per_user
    )


def test_the_folds_handed_out_part_the_events(checkerboard):
    tests = pl.concat(kinrec.split(checkerboard, "folds", fold=fold).test for fold in range(1, 6))
    assert (
        tests["user", "item"].sort("user", "item").equals(checkerboard["user", "item"].sort("user", "item"))
    )
    with pytest.raises(kinrec.KinrecError, match="no fold 2"):
        kinrec.split(checkerboard, fold=2)


@pytest.mark.parametrize(
    ("lists", "options", "message"),
    [
        (LISTS.drop("rank"), {}, "either rank or score"),
        (LISTS.with_columns(rank=pl.lit("first")), {}, "is not a number"),
        (LISTS.with_columns(pl.col("rank").replace(2, None)), {}, "is no rank"),
        (LISTS.with_columns(pl.col("user") + "!"), {}, "no user id in common"),
        (LISTS.with_columns(pl.col("item") + "!"), {}, "no item id in common"),
        (LISTS, {"task": "next-item"}, "one ranking a user"),
        (LISTS, {"split": "folds"}, "one training set"),
        (LISTS, {"metric": "auc"}, "which lists lack"),
    ],
)
def test_a_mistake_names_its_cause(lists, options, message):
    with pytest.raises(kinrec.KinrecError, match=message):
        scored(lists, **options)


def test_the_command_line_hands_out_the_split_and_scores_the_lists(cli):
    SHOP.events.drop("domain").write_csv("events.csv")
    cli("split", "events.csv", "-o", "parts")
    cli("fit", "parts/train.csv", "-o", "m.kinrec", "--model", "markov")
    cli("recommend", "m.kinrec", "--all", "-k", 20, "-o", "lists.csv")
    command = "evaluate", "events.csv", "--model", "markov", "--json", "--lists"
    ours, theirs, _ = json.loads(cli(*command, "copy=lists.csv").stdout)["results"]
    assert theirs["metrics"] | {"auc": ours["metrics"]["auc"]} == ours["metrics"]
    assert "NAME=FILE" in cli(*command, "lists.csv", status=2).stderr
    assert "names a model" in cli(*command, "popular=lists.csv", status=2).stderr
    before = Path("parts/train.csv").read_bytes()
    assert "destroy an input" in cli("split", "parts/train.csv", "-o", "parts", status=2).stderr
    assert Path("parts/train.csv").read_bytes() == before
