import pytest

from kinrec import progress
from kinrec.progress import OutOfTime, Step, ending_by


def train(monkeypatch, seconds, deadline):
    """Take steps of these lengths on a pretended clock. Return the time at which training stopped."""
    check, now = ending_by(deadline), 0.0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    try:
        for number, length in enumerate(seconds):
            check(Step("", number, len(seconds), 0.0))
            now += length
    except OutOfTime:
        return "stopped", now
    return "done", now


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [([1] * 90, ("done", 90)), ([1] * 500, ("stopped", 11)), ([5] + [0.25] * 200, ("done", 55))],
    ids=["in time", "too slow", "a slow first step"],
)
def test_training_stops_early_only_if_it_cannot_end_in_time(monkeypatch, seconds, expected):
    assert train(monkeypatch, seconds, deadline=100) == expected
