import gc
import os
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import kinrec
from kinrec.server import watching
from kinrec.server.watching import WatchedModel


def selling(item):
    return kinrec.fit(pl.DataFrame({"user": ["ann"], "item": [item]}), "popular")


@pytest.fixture
def path(tmp_path):
    selling("old").save(tmp_path / "model.kinrec")
    return tmp_path / "model.kinrec"


def settled(watched):
    watched.check()
    watched.check()
    return watched.model.data.items.name(0)


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("It never came about.")


def test_a_swap_drops_no_request_and_a_bad_file_changes_no_answer(serve, path):
    client = serve(path)

    def ask_until_new():
        answers = []
        wait_until(
            lambda: (
                answers.append(client.get("/recommend?user=a").json()["items"][0]["item"]) or "new" in answers
            )
        )
        return set(answers)

    with ThreadPoolExecutor(3) as pool:
        askers = [pool.submit(ask_until_new) for _ in range(3)]
        path.write_bytes(path.read_bytes()[:-10])
        wait_until(lambda: client.get("/health").json()["status"] == "stale")
        assert "is cut off" in client.get("/health").json()["problem"]
        assert "kinrec_model_stale 1.0" in client.get("/metrics").text
        selling("new").save(path)
    assert [asker.result() for asker in askers] == [{"old", "new"}] * 3
    assert client.get("/health").json()["status"] == "ok"
    assert "kinrec_model_loads 2.0" in client.get("/metrics").text


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("user,item"), "not a kinrec model file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1] + b"?"), "corrupted"),
        (lambda path: path.unlink(), "Cannot read"),
    ],
)
def test_a_bad_file_is_tried_once_and_the_old_model_stays(path, spoil, cause):
    watched = WatchedModel(path)
    spoil(path)
    assert settled(watched) == settled(watched) == "old"
    assert (cause in watched.problem, watched.failed_loads) == (True, 1)


def test_a_model_that_loads_but_cannot_answer_is_not_used(path, monkeypatch):
    watched = WatchedModel(path)
    selling("new").save(path)
    monkeypatch.setattr(watching, "_warm", lambda model: 1 / 0)
    assert settled(watched) == "old"
    assert "ZeroDivisionError" in watched.problem


def test_a_file_that_is_still_growing_is_left_alone(path):
    watched = WatchedModel(path)
    selling("new").save(path)
    whole = path.read_bytes()
    for size in (100, 200, 300, len(whole)):
        path.write_bytes(whole[:size])
        watched.check()
    assert (settled(watched), watched.failed_loads) == ("new", 0)


def test_an_older_file_takes_over_too_and_the_last_model_is_freed_at_once(path):
    watched = WatchedModel(path)
    old = weakref.ref(watched.model.data)
    selling("new").save(path)
    os.utime(path, (0, 0))
    gc.disable()
    try:
        assert settled(watched) == "new"
        assert old() is None
    finally:
        gc.enable()
