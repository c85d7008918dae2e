from datetime import UTC, date, datetime

import polars as pl
import pytest

from kinrec import KinrecError, read
from kinrec.data.read import read_like

MOMENT = datetime(2024, 3, 18, 21, 14, tzinfo=UTC)
DAY = datetime(2024, 3, 18, tzinfo=UTC)


def log(*times, column="time"):
    return pl.DataFrame({"user": "ana", "item": list(range(len(times))), column: list(times)})


def times(source, **options):
    return read(source, **options).events.sort("item")["time"].to_list()


SPELLINGS = [
    "2024-03-18 21:14",
    "2024-03-18T21:14:00.000Z",
    "2024-03-18 21:14:00 UTC",
    "2024-03-18 21:14:00+00",
    "2024-03-19T02:44:00+05:30",
    "2024-03-18T22:14+01:00",
    "2024-03-18 16:14:00 -0500",
    "20240318T211400Z",
    "2024/3/18 21:14:00",
    "2024年3月18日 21:14",
    "3/18/2024 9:14 PM",
    "3/18/24, 9:14pm",
    "3/18/2024 9:14:00\u202fPM",
    "18 Mar 2024 21:14",
    "18-MAR-24 21:14",
    "March 18, 2024 at 9:14 PM",
    "March 18th, 2024 21:14",
    "Mon, 18 Mar 2024 21:14:00 GMT",
    "Mon Mar 18 14:14:00 -0700 2024",
    "18/Mar/2024:22:14:00 +0100",
]
NUMBERS = ["1710796440", "1710796440.0", "1710796440000", "1710796440000000", "1710796440000000000"]


@pytest.mark.parametrize(
    "written",
    [
        *SPELLINGS,
        *NUMBERS,
        "18.03.2024 21:14",
        "20240318211400",
        "45369.884722",
        "45369,884722",
        1710796440,
        MOMENT,
    ],
)
def test_spellings_of_one_moment(written):
    assert times(log(written)) == [MOMENT]


@pytest.mark.parametrize(
    "written", ["2024-03-18", "18/3/24", "03 18, 2024", "20240318", 20240318, date(2024, 3, 18)]
)
def test_spellings_of_one_day(written):
    assert times(log(written)) == [DAY]


@pytest.mark.parametrize("mixed", [SPELLINGS, SPELLINGS[::-1], NUMBERS[:1] + NUMBERS[2:]])
def test_spellings_may_be_mixed(mixed):
    assert set(times(log(*mixed))) == {MOMENT}


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (["2024-03-18", "soon"], "row 2, column 'time': 'soon' is not a time"),
        (["2024-02-30"], "not a time"),
        (["2024-03-18 09:00 EST"], "not a time"),
        (["09:14"], "not a time"),
        (["18/03/2024", "03/18/2024"], "not a time"),
        (["01/01/2024", "02/01/2024"], "row 2.*day first or month first"),
        (["24-03-18"], "day first or year first"),
        (["45369"], "--time-unit"),
        ([1e30], "not a time"),
        (["1710796440", "2024-03-18"], "row 2"),
    ],
)
def test_unclear_times_are_refused(written, cause):
    with pytest.raises(KinrecError, match=cause):
        read(log(*written))


def test_options_settle_them():
    assert times(log("24-03-18"), date_order="year-first") == [DAY]
    assert times(log("45369"), time_unit="excel") == times(log("45369", column="Order date")) == [DAY]
    assert times(log(5000), time_unit="ms") == times(log(5)) == [datetime(1970, 1, 1, 0, 0, 5, tzinfo=UTC)]
    zoned = log("2024-03-18 22:14", "2024-03-18T21:14Z", "2024-03-18 16:14-05:00")
    assert times(zoned, time_zone="Europe/Paris") == [MOMENT] * 3


def test_a_far_year_among_nanoseconds_stays_far():
    assert times(log("2024-03-18 21:14:00.0000001", "9999-12-31"))[1].year == 9999


def test_dates_that_read_alike_both_ways_need_no_option():
    assert times(log("03/03/2024")) == [datetime(2024, 3, 3, tzinfo=UTC)]


def test_a_later_file_takes_the_date_order_that_the_first_showed():
    later = read_like(log("04/05/2024"), read(log("18/03/2024")))
    assert later.events["time"].to_list() == [datetime(2024, 5, 4, tzinfo=UTC)]
    assert read_like(log("03/18/2024"), read(log("18/03/2024"))).events["time"].to_list() == [DAY]


def test_date_and_clock_in_two_columns():
    assert times(log("9:14 PM").with_columns(Date=pl.lit("3/18/2024"))) == [MOMENT]
    assert times(log(MOMENT.time()).with_columns(Date=MOMENT.date())) == [MOMENT]


@pytest.mark.parametrize(
    "close",
    [
        [1710796440000000002, 1710796440000000001],
        ["2024-03-18 21:14:00.000000002", "2024-03-18 21:14:00.000000001"],
        ["1710796440.002", "1710796440.001"],
    ],
)
def test_order_keeps_full_precision(rows, close):
    assert rows(log(*close), "item") == [(1,), (0,)]
    assert read(log(*close)).events["time"].dtype == pl.Datetime("us", "UTC")


@pytest.mark.parametrize("written", ["2024-03-18", "1710720000"])
def test_missing_times_are_counted_and_come_first(rows, notes, written):
    assert rows(log("n/a", written, ""), "item", "time") == [(0, None), (2, None), (1, DAY)]
    assert "2 rows with no time" in notes.text
