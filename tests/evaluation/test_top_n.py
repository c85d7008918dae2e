import polars as pl
import pytest

import kinrec
from kinrec.data.shop import make_shop
from kinrec.scoring.fixed import FixedScorer


def events(text, **columns):
    return pl.DataFrame(
        [pair.split(":") for pair in text.split()], schema=["user", "item"], orient="row"
    ).with_columns(**{name: pl.Series(values) for name, values in columns.items()})


TRAIN = events("a:x b:x c:x b:y c:y c:z")
TEST = events("a:z a:new a:x b:z stranger:x c:new b:gone", rating=[5, 5, 5, 5, 5, 5, 0])


def test_worked_example_and_what_could_not_be_scored():
    report = kinrec.evaluate(TRAIN, "popular", test=TEST, k=[1, 2])
    # a gets y, z and wants z and new. b gets z and wants z. c gets nothing and wants new.
    assert report.per_user["user", "recall@1", "recall@2"].rows() == [("a", 0, 0.5), ("b", 1, 1), ("c", 0, 0)]
    metrics = report.results[0]["metrics"]
    assert (metrics["recall@2"], metrics["mrr@2"], metrics["coverage@2"]) == pytest.approx((0.5, 0.5, 2 / 3))
    expected = {
        "users_scored": 3,
        "users_not_scored": 1,
        "test_events": 7,
        "events_not_liked": 1,
        "events_of_new_users": 1,
        "events_seen_in_training": 1,
        "events_on_new_items_scored_as_misses": 2,
    }
    assert expected.items() <= report.protocol.items()


def test_a_target_type_is_judged_on_while_every_type_is_learnt_from():
    runs = []

    class Watched(kinrec.Model):
        name = "watched"

        def fit(self, data, run):
            runs.append((len(data.events), run.target))
            return FixedScorer(data, data.popularity)

    train = TRAIN.with_columns(event=pl.Series(["buy"] + ["view"] * 5))
    report = kinrec.evaluate(
        train, Watched(), test=events("a:y a:z b:z", event=["view", "buy", "view"]), target="buy", k=2
    )
    assert runs == [(6, "buy")]
    assert report.per_user.filter(model="watched")["user", "mrr@2"].rows() == [("a", 0.5)]
    assert report.protocol["events_of_other_types"] == 2
    with pytest.raises(kinrec.KinrecError, match="Add an event column"):
        kinrec.evaluate(train, "popular", test=TEST, target="buy")


def test_known_items_leaves_new_ones_out():
    report = kinrec.evaluate(TRAIN, "popular", test=TEST, k=2, known_items=True)
    assert report.per_user["user", "recall@2"].rows() == [("a", 1), ("b", 1)]
    assert report.protocol["events_on_new_items"] == 2


def test_a_new_item_needs_a_domain_to_be_missed_in(camp):
    with pytest.raises(kinrec.KinrecError, match="no domain column"):
        kinrec.evaluate(camp, "popular", test=events("E:lamp E:new"))


def test_a_reported_figure_is_what_recommend_gives():
    log = make_shop(150).events
    train, test = log.head(2000), log.tail(-2000)
    report = kinrec.evaluate(train, "sgcf:steps=20", test=test, k=5, seed=1)
    lists = kinrec.fit(train, "sgcf:steps=20", seed=1).recommend_all(k=5, per_domain=True)
    targets = test.join(train, on=["user", "item"], how="anti").join(train, on="user", how="semi")
    found = targets.unique(["user", "item"]).join(lists, on=["user", "item"], how="left")
    recall = found.group_by("domain", "user").agg(pl.col("rank").is_not_null().mean())
    expected = recall.group_by("domain").agg(pl.col("rank").mean()).sort("domain")
    assert report.table["domain"].to_list() == ["kitchen", "outdoors", "studio"] * 2
    assert report.table["recall@5"].to_list()[:3] == pytest.approx(expected["rank"].to_list())


def test_held_out_events_change_nothing_that_is_fitted(checkerboard):
    fitted = []

    class Watched(kinrec.SGCF):
        def fit(self, data, run):
            fitted.append(super().fit(data, run))
            return fitted[-1]

    late = pl.col("time") >= pl.col("time").quantile(0.9)
    changed = checkerboard.with_columns(item=pl.when(late).then(pl.col("item") + "-other").otherwise("item"))
    for log in (checkerboard, changed):
        kinrec.evaluate(log, Watched(steps=5), device="cpu")
    assert fitted[0].item_vectors.tolist() == fitted[1].item_vectors.tolist()


def test_splits_by_time_where_there_are_times_and_otherwise_at_random(checkerboard):
    assert kinrec.evaluate(checkerboard, "popular").protocol["split"] == "time"
    assert kinrec.evaluate(checkerboard.drop("time"), "popular").protocol["split"] == "random"


def test_five_folds_are_averaged(checkerboard):
    report = kinrec.evaluate(checkerboard, "popular", split="folds", k=10)
    by_fold = report.per_user.group_by("fold").agg(pl.col("ndcg@10").mean())
    assert sorted(by_fold["fold"]) == [1, 2, 3, 4, 5]
    assert report.table["ndcg@10"][0] == pytest.approx(by_fold["ndcg@10"].mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": TEST, "split": "last"}, "not both"),
        ({"valid": TEST}, "goes with a test set"),
        ({"test": TRAIN}, r"scored \(\d+ on items that the user saw in training\)"),
        ({"minutes": 1}, "Only auto takes a time limit"),
        ({"metric": "ndgc@10"}, "Did you mean 'ndcg@10'"),
        ({"target": "buy"}, "no types"),
        ({"without": "friends"}, "no friends to do without"),
        ({"without": "times"}, "--time-col"),
        ({"without": "time"}, "Did you mean 'times'"),
        ({"split": "flods"}, "Did you mean 'folds'"),
    ],
)
def test_a_mistake_names_its_cause(options, message):
    with pytest.raises(kinrec.KinrecError, match=message):
        kinrec.evaluate(TRAIN, "popular", **options)


def test_auc_is_averaged_by_user_and_a_new_item_scores_zero():
    test = events("a:y a:new b:z c:new")
    # a's y beats its one rival z. b's z has no rival.
    report = kinrec.evaluate(TRAIN, "popular", test=test)
    assert report.per_user["user", "auc"].rows() == [("a", 0.5), ("b", 0.5), ("c", 0)]
    assert kinrec.evaluate(TRAIN, "popular", test=test, known_items=True).table["auc"].item() == 0.75


def test_a_domain_absent_from_training_is_all_misses():
    train, test = TRAIN.with_columns(domain=pl.lit("old")), events("a:y a:new", domain=["old", "young"])
    table = kinrec.evaluate(train, "popular", test=test, k=1).table
    assert table["domain", "recall@1", "auc"].rows() == [("old", 1, 1), ("young", 0, 0)]


def test_with_one_event_a_user_no_other_split_is_suggested():
    with pytest.raises(kinrec.KinrecError, match=r"\(2 by users absent from training\). A user needs two"):
        kinrec.evaluate({"user": [*range(10)], "item": [1, 2] * 5}, "popular")


@pytest.mark.parametrize(("late", "warned"), [(1, True), (20, False), (90, True)])
def test_a_split_that_equal_times_distort_is_warned_of(late, warned, caplog):
    times = ["2024-01-01"] * (100 - late) + ["9999-12-31"] * late
    _, test = kinrec.split({"user": [1, 2] * 50, "item": [*range(100)], "time": times})
    assert len(test) == late
    assert (f"holds out {late} of 100" in caplog.text) == warned
