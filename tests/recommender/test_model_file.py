import errno
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import kinrec
from kinrec.data.shop import make_shop
from kinrec.scoring.factors import FactorScorer


@pytest.fixture
def saved(camp, tmp_path):
    kinrec.fit(camp, "popular").save(tmp_path / "m.kinrec")
    return tmp_path / "m.kinrec"


def test_holds_the_events_friends_catalogue_and_options(tmp_path):
    shop = make_shop(30)
    data = kinrec.read(shop.events, friends=shop.friends, catalog=shop.catalog, mutual=True)
    kinrec.fit(data, "trending", seed=5).save(tmp_path / "m.kinrec")
    model = kinrec.load(tmp_path / "m.kinrec")
    for table in ("events", "friends", "catalog", "item_details"):
        assert getattr(model.data, table).equals(getattr(data, table))
    assert (model.data.options, model.name, model.seed) == (data.options, "trending", 5)


def test_holds_a_catalogue_with_empty_records(camp, tmp_path):
    (tmp_path / "items.jsonl").write_text('{"item": "tent", "title": "Tent", "details": {}}')
    kinrec.fit(camp, "popular", catalog=tmp_path / "items.jsonl").save(tmp_path / "m.kinrec")
    assert kinrec.load(tmp_path / "m.kinrec").data.catalog.rows() == [("tent", "Tent", {})]


def test_keeps_transposed_and_sliced_arrays(camp, tmp_path):
    users, items = (
        np.arange(10, dtype=np.float32).reshape(2, 5).T,
        np.arange(20, dtype=np.float32).reshape(5, 4)[:, ::2],
    )
    kinrec.Recommender(FactorScorer(camp, users, items), "mine", {}, 0).save(tmp_path / "m.kinrec")
    scorer = kinrec.load(tmp_path / "m.kinrec").scorer
    assert (scorer.user_vectors.tolist(), scorer.item_vectors.tolist()) == (users.tolist(), items.tolist())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda whole: whole[:-1], "cut off"),
        (lambda whole: whole[:5], "cut off"),
        (lambda whole: whole[:30], "cut off"),
        (lambda whole: whole + b"x", "corrupted"),
        (lambda whole: b"", "not a kinrec model"),
        (lambda whole: pickle.dumps({"a": 1}), "not a kinrec model"),
        (lambda whole: whole[:8] + b"\x63" + whole[9:], "format 99.*Upgrade"),
    ],
)
def test_a_damaged_file_gets_a_clear_error(saved, damage, message):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(kinrec.KinrecError, match=f"m.kinrec .*{message}"):
        kinrec.load(saved)


def test_any_flipped_bit_is_caught(saved):
    whole = saved.read_bytes()
    for place in [*range(60), *np.random.default_rng(0).integers(len(whole), size=60)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1
        saved.write_bytes(damaged)
        with pytest.raises(kinrec.KinrecError):
            kinrec.load(saved)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), kinrec.KinrecError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_save_leaves_the_earlier_file_whole(saved, checkerboard, monkeypatch, failure, raised):
    def fail(_):
        raise failure

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        kinrec.fit(checkerboard, "popular").save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_serving_imports_no_training_library(checkerboard, tmp_path):
    kinrec.fit(checkerboard, "sgcf:steps=1").save(tmp_path / "m.kinrec")
    program = (
        "import sys, kinrec.cli.app; assert not {'polars', 'numpy'} & set(sys.modules);"
        "kinrec.load('m.kinrec').recommend('u1', recent=['a1']);"
        "print(*{'torch', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b""
