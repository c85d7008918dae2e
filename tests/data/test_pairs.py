import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from kinrec.data.pairs import latest_of_pairs


@pytest.mark.parametrize("rows", [0, 1, 2, 30, 500])
def test_each_pair_keeps_its_last_row(rows):
    users, items = np.random.default_rng(rows).integers(6, size=(2, rows), dtype=np.int32)
    events = pl.DataFrame({"user": users, "item": items}).with_row_index()
    expected = events.unique(["user", "item"], keep="last").sort("user", "index")
    assert_frame_equal(latest_of_pairs(events), expected)
