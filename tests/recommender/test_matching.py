"""`where` finds a value however the catalogue and the caller hold it."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest

import kinrec
from kinrec.recommender.matching import Matcher

EVE, NOON = datetime(2024, 1, 1), datetime(2024, 1, 1, 12)


@pytest.mark.parametrize(
    ("column", "spellings"),
    [
        (pl.Series([15.99, 16], dtype=pl.Float32), [15.99, "15.99", "15.990"]),
        ([2**53 + 1, 2**53], [2**53 + 1]),
        ([20, 2], [20, 20.0, "20.0"]),
        (["20.00", "200"], [20, "20", "20.0"]),
        (["100", "1"], [100, "100.00"]),
        (["9.90", "9.09"], [9.9, "9.900"]),
        (["7", "007"], [7]),
        (["007", "7"], ["007"]),
        ([Decimal("15.00"), Decimal("1.50")], [15, Decimal("15.0")]),
        (["Zoe\u0308", "Zoe"], ["Zo\u00eb"]),
        ([EVE, NOON], [EVE, date(2024, 1, 1)]),
        ([NOON.replace(tzinfo=UTC), EVE.replace(tzinfo=UTC)], [NOON]),
        ([date(2024, 1, 1), None], [date(2024, 1, 1), EVE]),
        ([True, False], [True, "yes", 1]),
        (["TRUE", "FALSE"], [True, "true"]),
        (["3,50", "350"], [3.5, "3,5"]),
        ([3.5, 35.0], ["3,50"]),
        (["1,200", "1.2"], ["1,200"]),
        (["2024-01-01 00:00:00.000000", "2024-01-02"], [date(2024, 1, 1)]),
    ],
)
def test_a_value_and_its_text_match_the_same_row(column, spellings):
    for value in [*spellings, *map(str, spellings)]:
        assert Matcher(pl.DataFrame({"c": column})).rows("c", value).tolist() == [True, False], value


@pytest.mark.parametrize("value", [[1], {"a": 1}, b"\xff", timedelta(1)])
def test_a_column_that_cannot_be_compared_is_named(value):
    with pytest.raises(kinrec.KinrecError, match="column 'c' holds"):
        Matcher(pl.DataFrame({"c": [value]})).rows("c", "1")


def test_a_value_that_no_item_has_is_reported(camp, caplog):
    model = kinrec.fit(camp, "popular")
    model.recommend("nobody", where={"brand": "Acme"})
    assert "No item" not in caplog.text
    assert model.recommend("nobody", where={"brand": "acme"}).is_empty()
    assert "No item with events has 'acme' in the catalogue column 'brand'" in caplog.text


@pytest.mark.parametrize("domain", [None, "books"])
def test_a_candidate_with_no_events_is_one_item_under_each_of_its_names(domain):
    events, catalog = {"user": "a", "item": [1], "domain": "books"}, {"item": [1, 2], "domain": "books"}
    model = kinrec.fit(events, "popular", catalog=catalog, item_ids="per-domain")
    assert model.rank("a", ["books:2", 2], domain=domain)["item"].to_list() == [2]
    assert model.rank("a", ["books:2"], domain=domain, allow=[2])["item"].to_list() == [2]
    assert model.rank("a", ["books:2"], domain=domain, deny=[2]).is_empty()
