"""A release's files must open in every later one. Add files for a new format or scorer; change none."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kinrec
from kinrec.models.registry import SCORERS

FILES = sorted(Path(__file__).with_name("released").glob("*.kinrec"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_released_file_opens_whole_and_gives_its_lists(file):
    model = kinrec.load(file)
    assert list(map(len, (model.data.events, model.data.friends, model.data.catalog))) == [116, 6, 78]
    expected = pl.read_csv(file.with_suffix(".csv"), schema_overrides={"score": pl.Float32})
    # Rounding orders items whose scores all but tie, so check each rank's score and each item's.
    everything = model.recommend_all(k=model.data.n_items)
    for key in "rank", "item":
        found = expected.select("user", key).join(everything, on=["user", key], maintain_order="left")
        columns = ["user", "rank", "score", "source"] if key == "rank" else pl.exclude("rank")
        assert_frame_equal(found.select(columns), expected.select(columns), rel_tol=1e-3, abs_tol=1e-4)


def test_every_kind_of_scorer_has_a_released_file():
    scorers = [kinrec.load(file).scorer for file in FILES]
    parts = [part for scorer in scorers for part in getattr(scorer, "parts", [])]
    assert {scorer.kind for scorer in scorers + parts} == set(SCORERS)
