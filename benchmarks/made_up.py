"""Made-up logs of any size: seeded, with planted tastes, times, and long tails of users and items."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

EVENTS_A_USER = 10
_ITEMS_A_CLUB, _LOYALTY, _DOMAINS, _FRIENDS = 200, 0.8, 3, 5
_USERS_A_PART, _TESTED_USERS = 100_000, 2000
_START, _YEAR, _VISIT = 1_700_000_000, 365 * 86_400, 600


class Log(NamedTuple):
    events: Path
    later: Path
    """A twentieth as many events again, after the others."""
    test: Path
    """Later events of the first few thousand users."""
    friends: Path | None


def write_log(folder: Path, events: int, items: int, rich: bool = False) -> Log:
    """Write a log a part at a time. A `rich` one also has domains and friends."""
    folder.mkdir(parents=True)
    log = Log(*(folder / f"{name}.parquet" for name in Log._fields))
    random, n_users, clubs = np.random.default_rng(0), events // EVENTS_A_USER, max(2, items // _ITEMS_A_CLUB)

    def draw(users: np.ndarray, start: int) -> pl.DataFrame:
        """A user mostly keeps to one club. Within a club, a few items take most events."""
        n = len(users)
        club = np.where(random.random(n) < _LOYALTY, users % clubs, clubs * random.random(n) ** 2).astype(int)
        place = (items // clubs * random.random(n) ** 3).astype(int)
        # Each run of four of a user's events is one visit.
        visit = np.arange(n) // 4
        time = start + random.integers(_YEAR - _VISIT, size=n)[visit] + random.integers(_VISIT, size=n)
        frame = pl.DataFrame({"user": users, "item": place * clubs + club, "time": time})
        return frame.with_columns(domain=pl.format("d{}", pl.Series(place % _DOMAINS))) if rich else frame

    with TemporaryDirectory(dir=folder) as parts:
        for first in range(0, n_users, _USERS_A_PART):
            users = np.arange(first, min(n_users, first + _USERS_A_PART))
            activity = random.lognormal(size=len(users))
            counts = 1 + random.multinomial((EVENTS_A_USER - 1) * len(users), activity / activity.sum())
            draw(users.repeat(counts), _START).write_parquet(Path(parts, f"{first:012}.parquet"))
        pl.scan_parquet(parts).sink_parquet(log.events)
    draw(np.sort(random.integers(n_users, size=events // 20)), _START + _YEAR).write_parquet(log.later)
    draw(np.arange(min(n_users, _TESTED_USERS)).repeat(5), _START + _YEAR).write_parquet(log.test)
    if not rich:
        return log._replace(friends=None)
    users = np.arange(n_users).repeat(_FRIENDS)
    friends = (users + clubs * random.integers(1, n_users // clubs, size=len(users))) % n_users
    pl.DataFrame({"user": users, "friend": friends}).write_parquet(log.friends)
    return log
