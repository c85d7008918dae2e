import json

import polars as pl
import pytest

import kinrec


def events(text):
    rows = [pair.split(":") for pair in text.split()]
    frame = pl.DataFrame(rows, schema=["user", "item"], orient="row")
    return frame.with_columns(domain=pl.col("item").str.head(1))


# Popularity ranks f1, f2, f3. Users a and b have seen no film; f1 has six test events, and f3 five.
TRAIN = events("a:b1 b:b1 c:f1 d:f1 e:f1 d:f2 e:f2 e:f3")
TEST = events("a:f1 a:f3 b:f1 c:f3 v:f1 w:f1 x:f1 y:f1 v:f3 w:f3 x:f3")


def test_worked_example():
    report = kinrec.evaluate(TRAIN, "popular", test=TEST, k=2)
    assert report.table["domain", "recall@2", "auc"].rows() == [("f", pytest.approx(2.5 / 3), 0.5)]
    assert report.slices["slice", "users", "targets", "recall@2", "auc"].rows() == [
        ("rare-items", 2, 2, 0.5, 0),
        ("new-to-domain", 2, 3, 0.75, 0.75),
        ("activity-1-4", 3, 4, pytest.approx(2.5 / 3), 0.5),
        ("new-users", 4, 7, 0.625, 0.625),
    ]


def test_without_domains_nobody_is_new_to_one():
    report = kinrec.evaluate(TRAIN.drop("domain"), "popular", test=TEST.drop("domain"))
    assert report.slices["slice"].to_list() == ["rare-items", "activity-1-4", "new-users"]


def test_counts_are_summed_over_folds(checkerboard):
    report = kinrec.evaluate(checkerboard.head(60 * 4), "popular", split="folds")
    by_activity = report.slices.filter(pl.col("slice").str.starts_with("activity"))
    assert by_activity["targets"].sum() == report.protocol["targets"]


def test_a_new_user_gets_the_list_of_the_friends_made_by_then():
    train = TRAIN.with_columns(time=pl.datetime(2024, 1, 1))
    friends = pl.DataFrame({"user": ["v", "w"], "friend": "a"}).with_columns(
        time=pl.datetime(pl.Series([2023, 2025]), 1, 1)
    )
    test = events("a:f1 v:b1 w:b1").drop("domain")
    report = kinrec.evaluate(train.drop("domain"), "popular", test=test, friends=friends, k=1)
    assert report.slices.filter(slice="new-users")["recall@1"].item() == 0.5


def test_the_command_line_shows_them(cli):
    TRAIN.write_csv("train.csv")
    TEST.write_csv("test.csv")
    command = "evaluate", "train.csv", "--test", "test.csv", "--model", "popular", "-k", 2
    [result] = json.loads(cli(*command, "--json").stdout)["results"]
    assert result["slices"]["new-to-domain"]["metrics"]["auc"] == 0.75
    table = pl.read_csv(cli(*command, "--slices").stdout.encode())
    assert table["slice", "recall@2"].rows()[:2] == [("rare-items", 0.5), ("new-to-domain", 0.75)]
