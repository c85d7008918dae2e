from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import kinrec
from kinrec.data.read import read_like
from kinrec.models.base import Run
from kinrec.selection import holdout
from kinrec.selection.holdout import hold_out

ROW = pl.int_range(pl.len())


def log(users=600, each=14):
    random, user = np.random.default_rng(0), np.tile(np.arange(users), each)
    return pl.DataFrame({"user": user, "item": random.integers(300, size=len(user))})


def over_days(days):
    return log().with_columns(time=pl.datetime(2024, 1, 1) + pl.duration(days=ROW * days // pl.len()))


@pytest.mark.parametrize("stray", [False, True], ids=["clean", "with a stray date"])
@pytest.mark.parametrize("days", [3, 7])
def test_a_few_days_of_dates_are_still_cut_by_time(days, stray):
    events = over_days(days)
    if stray:
        events = pl.concat([events, events[:1].with_columns(time=datetime(9999, 12, 31))])
    found = hold_out(kinrec.read(events), Run())
    assert found.questions["lists"].source == f"the latest {8400 // days + stray:,} events"
    assert found.train.events["time"].max().date() == date(2024, 1, 1) + timedelta(days - 2)


@pytest.mark.parametrize(("first_day", "held"), [(4200, "the latest 4,200 events"), (100, "from histories")])
def test_the_later_of_two_times_is_held_out_unless_it_has_most_of_the_events(first_day, held):
    events = log().with_columns(time=1_700_000_000 + 86_400 * (first_day <= ROW))
    assert hold_out(kinrec.read(events), Run()).questions["lists"].source.endswith(held)


def test_a_crawler_does_not_choose_the_weights_for_everyone(monkeypatch):
    monkeypatch.setattr(holdout, "_CRAWLER_STEPS", 100)
    people = log().with_columns(session=ROW // 1200)
    crawler = pl.DataFrame({"user": 999, "item": range(300), "session": 0}, schema=people.schema)
    data = kinrec.read(people[:7200])
    found = hold_out(data, Run(valid=read_like(pl.concat([people[7200:], crawler]), data)))
    visits = found.questions["visits"].query
    assert len(visits) > 500
    assert visits.recent_counts.max() == 1


@pytest.mark.parametrize(
    ("valid", "target"),
    [(log()[:5], None), (log().with_columns(pl.col("user") + 600), None), (log(each=20)[8400:], "buy")],
    ids=["too small", "other users", "no event of the type"],
)
def test_a_validation_set_is_never_dropped_in_silence(valid, target, caplog):
    data = kinrec.read(log().with_columns(event=pl.lit("buy")))
    found = hold_out(data, Run(valid=read_like(valid, data), target=target))
    assert found.questions["lists"].source.endswith("from histories")
    assert "The validation set is not used" in caplog.text


@pytest.mark.parametrize(("returning", "mixed"), [(1, False), (10**6, True)])
def test_random_events_join_the_latest_only_where_few_users_return(returning, mixed):
    model = kinrec.fit(over_days(7), kinrec.Auto(returning=returning, minutes=1e-6))
    assert model.scorer.validation["lists"]["held_out"].endswith("from histories") == mixed
