import logging
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, ClassVar

import optuna
import polars as pl
import pytest

import kinrec
from kinrec.data.shop import make_shop
from kinrec.models.ranges import Among, Around, Between
from kinrec.models.registry import parse
from kinrec.progress import Step, announce
from kinrec.scoring.fixed import FixedScorer

EVENTS = make_shop(80).events.drop("domain")


class Dial(kinrec.Model):
    """Ranks by popularity where `sign` is positive, and backwards by default."""

    name = "dial"
    fits: ClassVar[list] = []

    sign: Annotated[int, Among(-1, 0, 1)] = -1
    depth: Annotated[int, Between(1, 2)] = 1
    penalty: Annotated[float | None, Around(2)] = None

    def resolved(self, data, run):
        return self.filled(penalty=100.0**self.depth)

    def fit(self, data, run):
        self.fits.append((self, data, run))
        if self.sign == 0:
            raise ValueError("no direction")
        return FixedScorer(data, self.sign * data.popularity)


@pytest.fixture(autouse=True)
def fits():
    Dial.fits.clear()
    return Dial.fits


def test_it_starts_from_the_defaults_survives_failures_and_finds_better(fits, caplog):
    caplog.set_level(logging.INFO, "kinrec")
    assert kinrec.tune(EVENTS, Dial(), trials=14).sign == 1
    assert len(fits) == 14
    assert fits[0][0] == Dial(penalty=100)
    assert "failed: no direction" in caplog.text
    assert "Best of 14 trials" in caplog.text
    assert all(0.5 <= tried.penalty / 100**tried.depth <= 2 for tried, _, _ in fits)


def test_fixed_settings_stay_and_a_small_space_is_tried_once(fits):
    best = kinrec.tune(EVENTS, Dial(depth=2, penalty=7), minutes=60)
    assert best.spec == "dial:sign=1,depth=2,penalty=7.0"
    assert sorted(tried.sign for tried, _, _ in fits) == [-1, 0, 1]


def test_validation_events_never_reach_a_model(fits):
    train, valid = kinrec.split(EVENTS.with_columns(event=pl.lit("buy")))
    kinrec.tune(train, Dial(), valid=valid, target="buy", trials=2)
    kinrec.tune(EVENTS, Dial(), trials=1)
    met = [(len(data.events), run.valid, run.target) for _, data, run in fits]
    assert met == [(len(train), None, "buy")] * 2 + [(len(train), None, None)]


@pytest.mark.parametrize("task", ["top-n", "next-item"])
def test_the_result_is_no_worse_than_the_defaults_and_an_executor_finds_the_same(task):
    options = {"task": task, "trials": 13, "parallel": 2}
    best = kinrec.tune(EVENTS, "markov", **options)
    tuned, default, _ = kinrec.evaluate(EVENTS, [best.spec, "markov:history=500"], task=task).table["ndcg@10"]
    assert tuned >= default

    class Pickling(ThreadPoolExecutor):
        def submit(self, *call):
            return super().submit(*pickle.loads(pickle.dumps(call)))

    with Pickling(2) as executor:
        assert kinrec.tune(EVENTS, "markov", **options, executor=executor) == best


def test_a_training_that_cannot_end_in_time_is_stopped():
    class Endless(Dial):
        def fit(self, data, run):
            for step in range(10**15):
                announce(Step("Training", step, 10**15, 1.0))

    with pytest.raises(kinrec.KinrecError, match="Allow more minutes"):
        kinrec.tune(EVENTS, Endless(), minutes=0.01)


def test_the_budget_ends_the_search_after_the_defaults(fits):
    assert kinrec.tune(EVENTS, Dial(), minutes=1e-9) == Dial()
    assert len(fits) == 1


def test_optuna_says_nothing_and_keeps_its_logging(caplog):
    logger = logging.getLogger("optuna")
    logger.addHandler(caplog.handler)
    kinrec.tune(EVENTS, "markov", trials=2)
    logger.removeHandler(caplog.handler)
    assert (caplog.records, optuna.logging.get_verbosity()) == ([], logging.INFO)
    assert not logging.getLogger("optuna.storages._in_memory").filters


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("popular", {}, "no settings to tune"),
        ("markov:decay=0,own_weight=0", {}, "fixes every setting"),
        ("markov", {"minutes": float("nan")}, "above 0"),
        ("markov", {"parallel": 0}, "from 1 up"),
        ("markov", {"split": "folds"}, "each trial once"),
        ("markov", {"split": "last", "valid": EVENTS}, "not both"),
    ],
)
def test_a_mistake_names_its_cause(model, options, message):
    with pytest.raises(kinrec.KinrecError, match=message):
        kinrec.tune(EVENTS, model, **options)


def test_the_command_prints_a_spec_for_fit(cli):
    EVENTS.write_csv("events.csv")
    [spec] = cli("tune", "events.csv", "--model", "markov:decay=0.5", "--trials", 4).stdout.splitlines()
    assert parse(spec) == kinrec.tune(EVENTS, "markov:decay=0.5", trials=4)
    assert parse(spec).decay == 0.5


def test_a_target_that_only_the_held_out_events_have_is_still_tuned_for():
    late = pl.int_range(pl.len()) > 0.9 * pl.len()
    events = EVENTS.sort("time").with_columns(
        event=pl.when(late).then(pl.lit("buy")).otherwise(pl.lit("view"))
    )
    assert kinrec.tune(events, Dial(depth=1, penalty=1), target="buy").sign == 1
