import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from scipy import stats

import kinrec
from kinrec.cli.comparing import show
from kinrec.data.shop import make_shop
from kinrec.evaluation.ablation import without
from kinrec.evaluation.verdict import what_helps, which_to_trust
from kinrec.scoring.fixed import FixedScorer

SHOP = make_shop(150)


class Pickling(ThreadPoolExecutor):
    """Work and results cross as bytes, as they would to another machine."""

    def submit(self, function, *arguments):
        function, arguments = pickle.loads(pickle.dumps((function, arguments)))
        return super().submit(lambda: pickle.loads(pickle.dumps(function(*arguments))))


@pytest.fixture(scope="module")
def report():
    return kinrec.evaluate(SHOP.events.drop("domain"), ["trending", "markov"], split="random")


def test_popularity_is_appended_once(report):
    assert report.table["model"].to_list() == ["trending", "markov", "popular"]
    assert kinrec.evaluate(SHOP.events, ["Popular"]).comparison["model"].to_list() == ["Popular"]


def test_the_test_against_the_best_is_paired(report):
    popular, markov = (report.per_user.filter(model=name)["ndcg@10"] for name in ("popular", "markov"))
    expected = stats.ttest_rel(popular, markov)
    standing = report.results[-1]["versus_best"]
    assert (standing["best"], standing["verdict"]) == ("markov", "behind")
    assert (standing["low"], standing["high"]) == pytest.approx(expected.confidence_interval())
    assert expected.pvalue <= standing["p_value"] <= 3.001 * expected.pvalue
    assert report.comparison["model", "verdict"].row(0) == ("markov", "best")
    assert report.verdict[0] == "Trust markov."


def test_mean_popularity_is_that_of_the_lists(report):
    train, _ = kinrec.split(SHOP.events, "random")
    lists = kinrec.fit(train, "markov").recommend(report.per_user["user"].unique(), k=10)
    fans = train.group_by("item").agg(share=pl.n_unique("user") / train["user"].n_unique())
    assert report.results[1]["metrics"]["popularity@10"] == pytest.approx(
        lists.join(fans, on="item")["share"].mean()
    )


def test_no_model_is_recommended_on_a_lead_that_may_be_chance(checkerboard):
    twins = kinrec.evaluate(checkerboard.drop("time"), "trending")
    assert twins.verdict[0] == "No model beats popularity here."
    overall = [
        {"model": name, "metrics": {"auc": auc}, "versus_best": {"best": "m", "verdict": verdict}}
        for name, auc, verdict in [("m", 0.6, "best"), ("p", 0.5, "tied")]
    ]
    assert which_to_trust(overall, [], "auc", "p", {})[0] == "No model is clearly better than popularity."
    assert kinrec.evaluate(checkerboard, "popular").verdict[0] == "Only popularity was scored."


@pytest.mark.parametrize("task", ["top-n", "next-item"])
def test_an_executor_gives_the_same_results(checkerboard, task):
    options = {"models": ["sgcf:steps=5", "bpr:steps=5"], "split": "folds", "task": task, "device": "cpu"}
    with Pickling(3) as executor:
        spread = kinrec.evaluate(checkerboard, **options, executor=executor)
    assert spread.per_user.equals(kinrec.evaluate(checkerboard, **options).per_user)


def test_times_help_where_fashion_moves():
    random = np.random.default_rng(0)
    times = np.arange(4000)
    fashion = np.where(times < 2900, 0, 20) + random.integers(20, size=4000)
    events = pl.DataFrame({"user": random.integers(400, size=4000), "item": fashion, "time": times})
    report = kinrec.evaluate(events, "trending", without="times")
    assert report.table["model"].to_list() == ["trending", "trending without times", "popular"]
    timed, timeless, popular = report.table["ndcg@10"]
    [ablation] = report.ablations
    assert timeless == popular
    assert (ablation["verdict"], ablation["gain"]) == ("helps", pytest.approx(timed - timeless))
    assert report.verdict[-1].startswith("Times help trending: +0.")


def test_without_times_the_order_goes_too_but_the_likings_stay():
    events = {"user": [1] * 40, "item": [*range(20)] * 2, "rating": [5] * 30 + [0] * 10, "time": [*range(40)]}
    data = kinrec.read(events)
    timeless = without(data, "times", 0)
    assert not timeless.events["item"].unique(maintain_order=True).is_sorted()
    assert timeless.liked.indices.tolist() == data.liked.indices.tolist() == [*range(10)]


@pytest.mark.parametrize("task", ["top-n", "next-item"])
def test_what_a_model_does_without_never_reaches_it(task):
    met = []

    class Replaying(FixedScorer):
        def replaying(self, log):
            assert (log.friends is None) == (self.data.friends is None)
            return self

    class Watched(kinrec.Model):
        name = "watched"

        def fit(self, data, run):
            met.append((data.friends is not None, bool(data.domains), data.has("time")))
            return Replaying(data, data.popularity)

    parts = ["friends", "domains", "times"]
    report = kinrec.evaluate(SHOP.events, Watched(), friends=SHOP.friends, task=task, without=parts)
    assert met == [(True, True, True), (False, True, True), (True, False, True), (True, True, False)]
    assert [ablation["verdict"] for ablation in report.ablations] == ["no effect"] * 3


def test_without_other_domains_each_is_fitted_alone():
    train, test = kinrec.split(SHOP.events, "random")
    test = test.join(train, on=["user", "domain"], how="semi")
    options = {"known_items": True, "device": "cpu"}
    together = kinrec.evaluate(train, "bpr:steps=5", test=test, without="other-domains", **options)
    alone = kinrec.evaluate(train.filter(domain="studio"), "bpr:steps=5", test=test, **options)
    apart = together.table.filter(model="bpr:steps=5 without other-domains", domain="studio")
    assert apart["auc"].item() == pytest.approx(alone.table["auc"][0])


def test_json_adds_the_comparison(cli):
    SHOP.events.write_csv("events.csv")
    arguments = "events.csv --model markov --without domains --metric recall@5 --json"
    found = json.loads(cli("evaluate", *arguments.split()).stdout)
    assert found["protocol"]["k"] == [5, 10, 20]
    assert [result["domain"] for result in found["results"]] == ["kitchen", "outdoors", "studio"] * 3
    low, high = found["overall"][0]["intervals"]["recall@5"]
    assert low < found["overall"][0]["metrics"]["recall@5"] < high
    assert found["verdict"][-1] == "Domain labels make no difference to markov."


def test_a_terminal_shows_whole_figures_and_ends_with_the_verdict(report, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    show(report)
    lines = capsys.readouterr().out.splitlines()
    assert lines[-3:] == report.verdict
    assert any(f"{report.comparison['ndcg@10'][0]:.4f} ±" in line and "best" in line for line in lines)


@pytest.mark.parametrize("year", [1924, 2024])
@pytest.mark.parametrize("task", ["top-n", "next-item"])
def test_a_model_without_times_still_has_each_users_history(task, year):
    # Each user comes back daily to the same two items, in turn; on the last day also to their club's third.
    rows = [
        (user, user % 20 * 3 + place, datetime(year, 1, 1 + day, 12, minute))
        for day in range(5)
        for user in range(60)
        for minute, place in enumerate([0, 1, 2] if day == 4 or user < 20 else [0, 1])
    ]
    events = pl.DataFrame(rows, schema=["user", "item", "time"], orient="row")
    spec = "markov:own_weight=1" if task == "next-item" else "markov"
    report = kinrec.evaluate(events, spec, task=task, without="times", k=3)
    _, timeless, popular = report.table["recall@3"]
    assert timeless > popular + 0.5


@pytest.mark.parametrize(("whole", "headline"), [("tied", "Trust m."), ("behind", "Trust m without times.")])
def test_a_fit_that_lacked_something_is_trusted_only_if_clearly_ahead(whole, headline):
    overall = [
        {"model": name, "metrics": {"auc": auc}, "fit_seconds": 1}
        | {"versus_best": {"best": "m without times", "verdict": verdict}}
        for name, auc, verdict in [("m", 0.8, whole), ("m without times", 0.9, "best"), ("p", 0.5, "behind")]
    ]
    lines = which_to_trust(overall, [], "auc", "p", {"m without times": "m"})
    assert lines[0] == headline
    assert "quickest" not in lines[-1]


@pytest.mark.parametrize(
    ("low", "ending"), [(-0.01, "to +0.0300)."), (0.01, "but p is 0.080 once corrected.")]
)
def test_an_unclear_gain_whose_interval_looks_clear_is_explained(low, ending):
    ablation = {"model": "m", "without": "times", "metric": "auc", "gain": 0.02, "verdict": "unclear"}
    assert what_helps(ablation | {"low": low, "high": 0.03, "p_value": 0.08}).endswith(ending)


def test_a_printed_report_has_whole_names_and_figures(report):
    lines = str(report).splitlines()
    for name, figure in report.table["model", "ndcg@10"].rows():
        assert any(name in line and f"{figure:.4f}" in line and "┆" in line for line in lines)
    assert lines[-3:] == report.verdict


def test_minutes_bound_auto_and_leave_the_other_models_alone(cli):
    SHOP.events.write_csv("events.csv")
    arguments = "events.csv --model auto --model markov --minutes 1e-9 --json"
    result = cli("evaluate", *arguments.split())
    auto, markov, _ = json.loads(result.stdout)["overall"]
    assert (auto["model"], auto["settings"]["minutes"], markov["model"]) == ("auto", 1e-9, "markov")
    assert "Held-out sessions" not in result.stderr


def test_a_model_too_large_to_fit_is_refused_before_any_other_is_fitted(caplog):
    class Vast(kinrec.Model):
        name = "vast"

        def memory(self, data):
            return 2**60

        def fit(self, data, run):
            raise AssertionError

    caplog.set_level("INFO", "kinrec")
    with pytest.raises(kinrec.KinrecError, match="needs about"):
        kinrec.evaluate(SHOP.events, ["markov", Vast()])
    assert "Fitting markov" not in caplog.text
