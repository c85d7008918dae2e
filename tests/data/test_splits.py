import numpy as np
import polars as pl
import pytest

import kinrec
from kinrec.data.splits import METHODS, split


def random_log(seed):
    random = np.random.default_rng(seed)
    columns = {"user": 15, "item": 12, "time": 40}
    return kinrec.read(pl.DataFrame({name: random.integers(top, size=200) for name, top in columns.items()}))


def rows(data):
    events = data.events
    users, items = data.users.labels.gather(events["user"]), data.items.labels.gather(events["item"])
    return list(zip(users, items, events["time"], strict=True))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("method", METHODS)
def test_every_event_lands_on_one_side_and_training_knows_only_its_own_ids(method, seed):
    data = random_log(seed)
    for part in split(data, method, seed):
        assert sorted(rows(part.train) + rows(part.test)) == sorted(rows(data))
        assert set(part.train.items.labels) == {item for _, item, _ in rows(part.train)}


@pytest.mark.parametrize("seed", range(5))
def test_a_time_split_trains_only_on_the_past(seed):
    [part] = split(random_log(seed), "time")
    assert part.train.events["time"].max() < part.test.events["time"].min()
    assert 0.19 < len(part.test.events) / len(random_log(seed).events) < 0.28


def test_a_time_split_keeps_something_to_train_on_when_most_times_are_the_first():
    data = kinrec.read(pl.DataFrame({"user": range(10), "item": range(10), "time": [5] * 9 + [6]}))
    assert len(split(data, "time")[0].test.events) == 1


def test_last_holds_out_the_latest_event_of_users_with_two():
    events = pl.DataFrame({"user": ["a", "a", "b", "a"], "item": ["x", "y", "x", "z"], "time": [3, 9, 1, 5]})
    [part] = split(kinrec.read(events), "last")
    assert [row[:2] for row in rows(part.test)] == [("a", "y")]


def test_folds_hold_out_each_pair_once_with_all_its_repeats():
    data = random_log(0)
    held = [{row[:2] for row in rows(part.test)} for part in split(data, "folds")]
    assert sum(map(len, held)) == len(set.union(*held)) == data.seen.nnz


def test_a_time_split_without_times_names_the_way_out():
    with pytest.raises(kinrec.KinrecError, match="'random'"):
        split(kinrec.read(pl.DataFrame({"user": ["a", "b"], "item": ["x", "y"]})), "time")
