"""Mistakes that show before Ray is even imported."""

import sys

import pytest

import kinrec
from kinrec.cluster.lists import _ranges, write_parts
from kinrec.cluster.session import connect
from kinrec.cluster.training import _cpus_each, fit_across


@pytest.fixture(autouse=True)
def no_ray(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)


def test_a_missing_ray_names_its_extra():
    with pytest.raises(kinrec.KinrecError, match="`ray` extra"), connect("local"):
        pass


@pytest.mark.parametrize(
    ("spec", "workers", "message"),
    [("auto", 2, "name a model"), ("popular", 2, "name a model"), ("sgcf", 0, "from 1 up")],
)
def test_only_a_trained_model_has_workers(camp, spec, workers, message):
    with pytest.raises(kinrec.KinrecError, match=message):
        fit_across(camp, spec, workers=workers)


@pytest.mark.parametrize(
    ("folder", "k", "message"),
    [
        (".", 3, "one of the parts"),
        ("mine.parquet", 3, "is a file"),
        ("a/b", 3, "not exist"),
        ("a", 0, "k is"),
    ],
)
def test_bad_requests_for_parts_touch_nothing(camp, tmp_path, folder, k, message):
    (tmp_path / "mine.parquet").write_text("mine")
    with pytest.raises(kinrec.KinrecError, match=message):
        write_parts(kinrec.fit(camp, "popular"), tmp_path / folder, k)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("n_users", [1, 7, 8, 9, 1001])
@pytest.mark.parametrize("rows_a_user", [1, 300_000, 2_000_000])
def test_parts_hold_each_user_once(n_users, rows_a_user):
    parts = [range(n_users)[part] for part in _ranges(n_users, rows_a_user, workers=2)]
    assert [user for part in parts for user in part] == list(range(n_users))
    assert all(len(part) == 1 or 0 < len(part) * rows_a_user <= 1_000_000 for part in parts)


def test_workers_get_equal_shares_that_fit_on_the_nodes():
    nodes = [{"CPU": 8, "GPU": 1}, {"CPU": 4, "GPU": 2}]
    assert [_cpus_each(nodes, workers, gpus=False) for workers in (1, 2, 3, 4, 13)] == [8, 4, 4, 2, 0.5]
    assert _cpus_each(nodes, 3, gpus=True) == 2
    with pytest.raises(kinrec.KinrecError, match="room for 3 workers"):
        _cpus_each(nodes, 4, gpus=True)
