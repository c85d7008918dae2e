import numpy as np
import polars as pl
import pytest

import kinrec
from kinrec.selection.order import rows_may_be_a_clock

RANDOM = np.random.default_rng(0)
LOG = pl.DataFrame({"user": RANDOM.integers(300, size=3000), "item": RANDOM.integers(200, size=3000)})
SORTED = {
    "by user and number": LOG.sort("user", "item"),
    "by falling number": LOG.sort("user", "item", descending=True),
    "by user and text": LOG.cast(pl.String).sort("user", "item"),
    "grouped by item": LOG.sort(pl.col("item") * 77 % 200),
}


def test_a_log_as_it_was_written_may_be_in_order():
    assert rows_may_be_a_clock(kinrec.read(LOG))
    assert rows_may_be_a_clock(kinrec.read(LOG.sort("user", maintain_order=True)))


@pytest.mark.parametrize("how", SORTED)
def test_rows_sorted_by_item_say_nothing_of_time(how):
    assert not rows_may_be_a_clock(kinrec.read(SORTED[how]))
