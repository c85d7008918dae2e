import polars as pl
import pytest

import kinrec
from kinrec.models.registry import parse


def test_spec_text_and_settings_are_the_same_thing():
    assert parse("sgcf: layers=2, self-loops=true") == kinrec.SGCF(layers=2, self_loops=True)
    assert parse(kinrec.SGCF(layers=2, l2=1e-5).spec) == kinrec.SGCF(layers=2, l2=1e-5)


def test_a_setting_overrides_the_papers():
    settings = parse("sgcf:layers=5,paper")
    assert (settings.layers, settings.loss, settings.transform) == (5, "bpr", True)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sgfc", "Did you mean 'sgcf'"),
        ("sgcf:layer=2", "Did you mean 'layers'"),
        ("sgcf:layers=-1", "layers=-1"),
        ("sgcf:l2=nan", "l2=nan"),
        ("sgcf:fast", "neither 'paper' nor"),
        ("popular:paper", "no paper settings"),
    ],
)
def test_a_bad_spec_is_refused_before_any_file_is_read(spec, message):
    with pytest.raises(kinrec.KinrecError, match=message):
        kinrec.fit("no-such-file.csv", spec)


def test_a_model_records_every_setting_as_resolved(checkerboard):
    settings = kinrec.fit(checkerboard, "sgcf:steps=1").settings
    assert settings.keys() == kinrec.SGCF.model_fields.keys()
    assert None not in settings.values()


def test_a_fit_too_large_for_memory_is_refused(checkerboard):
    class Vast(kinrec.SGCF):
        def memory(self, data):
            return 2**50

    with pytest.raises(kinrec.KinrecError, match="needs about 1,048,576 GB"):
        kinrec.fit(checkerboard, Vast())


@pytest.mark.parametrize("stray", [[], [("z", "old", 253_402_000_000)]], ids=["clean", "a date in year 9999"])
def test_trending_prefers_what_is_liked_now(stray):
    day = 86_400
    rows = [(f"u{n}", "old", 1_700_000_000 + n * day) for n in range(8)]
    rows += [(f"u{n}", "new", 1_700_000_000 + (100 + n) * day) for n in range(4)]
    events = pl.DataFrame(rows + stray, schema=["user", "item", "time"], orient="row")
    events = events.with_columns(time=pl.from_epoch("time"))
    assert kinrec.fit(events, "popular").recommend("nobody")["item"].to_list() == ["old", "new"]
    assert kinrec.fit(events, "trending:half_life=7").recommend("nobody")["item"].to_list() == ["new", "old"]
