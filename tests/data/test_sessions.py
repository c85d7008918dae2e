from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import kinrec
from kinrec.data.sessions import NOW, Sessions, session_rule
from kinrec.data.splits import split_sessions

MONDAY = datetime(2024, 1, 29, tzinfo=UTC)


def read(minutes, users=None, **more):
    """Item n is row n."""
    options = {name: more.pop(name) for name in list(more) if name.startswith("session_")}
    times = [MONDAY + timedelta(minutes=minute) for minute in minutes]
    table = {"user": list(users or "a" * len(times)), "item": range(len(times)), "time": times}
    return kinrec.read(pl.DataFrame(table | more), **options)


def cut(data):
    sessions = Sessions.of(data, session_rule(data))
    return [
        data.items.labels.gather(part).to_list() for part in np.split(sessions.items, sessions.starts[1:-1])
    ]


def test_a_gap_is_silence_of_one_user_and_holds_to_the_microsecond():
    data = read([0, 30, 45, 60 + 1 / 60e6, 61], "aabaa", session_gap="30m")
    assert cut(data) == [[0, 1], [3, 4], [2]]


@pytest.mark.parametrize(
    ("period", "expected"),
    [("day", [[0], [1, 2], [3], [4]]), ("week", [[0], [1, 2, 3], [4]]), ("month", [[0, 1, 2], [3, 4]])],
)
def test_periods_follow_the_calendar(period, expected):
    assert cut(read([-1, 0, 1439, 3 * 1440, 7 * 1440], session_period=period)) == expected


def test_a_session_belongs_to_one_user_and_may_overlap_another():
    assert cut(read([0, 1, 2, 3, 4], "aaaab", session=list("xyyxx"))) == [[1, 2], [0, 3], [4]]


def test_rows_with_no_session_are_cut_by_silence():
    assert cut(read([0, 1, 2, 99, 100], session=["x", None, None, None, "x"])) == [[1, 2], [3], [0, 4]]


def test_an_option_overrides_the_column():
    assert cut(read([0, 1, 99], session=list("xyy"), session_gap="5m")) == [[0, 1], [2]]


def test_ties_keep_the_order_of_the_file():
    assert cut(read([1] * 50 + [0] * 50)) == [[*range(50, 100), *range(50)]]


def test_disliked_events_are_left_out():
    assert cut(read([0, 1, 2], rating=[4, 0, 5])) == [[0, 2]]


@pytest.mark.parametrize(
    ("apart", "rule"), [(5, "30m"), (120, "day"), (1440, "week"), (10_080, "month"), (1e5, "user")]
)
def test_the_default_widens_until_sessions_hold_several_events(apart, rule):
    assert session_rule(read([apart * n for n in range(20)])) == rule


def test_only_what_ended_strictly_before_is_visible():
    data = read([0, 10, 20, 30, 5], "aaaab", session=list("xxyyz"))
    sessions = Sessions.of(data, "column")
    first, second, _ = sessions.ended
    users, until = np.array([0, 0, 0, 0, 1, -1]), np.array([first, first + 1, second, NOW, NOW, NOW])
    assert sessions.latest(users, until).tolist() == [-1, 0, 0, 1, 2, -1]
    rows, items, ages = sessions.history(users[2:], until[2:], most=3)
    assert rows.tolist() == [0, 0, 1, 1, 1, 2]
    assert data.items.labels.gather(items).to_list() == [0, 1, 1, 2, 3, 4]
    assert ages.tolist() == [1, 0, 2, 1, 0, 0]


@pytest.mark.parametrize("method", ["time", "last", "random", "folds"])
def test_splits_keep_sessions_whole(method):
    # Two users take turns, in sessions of seven events each: item // 14 and the user name a session.
    data = read([n + 600 * (n // 14) for n in range(98)], "ab" * 49)
    for part in split_sessions(data, method):
        assert part.train.options.session_gap == "30m"
        assert {len(session) for session in cut(part.test)} == {7}
        # A cut in time ends the two sessions then under way, after four events each.
        assert {len(session) for session in cut(part.train)} == ({7, 4} if method == "time" else {7})
        assert len(part.train.events) + len(part.test.events) == (92 if method == "time" else 98)
        if method in ("time", "last"):
            assert part.test.items.labels.to_list() == list(range(84, 98))
