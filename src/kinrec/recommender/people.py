"""Whom a call asks about: from ids and recent items to a query."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kinrec.data.ids import as_text, listed
from kinrec.errors import KinrecError
from kinrec.scoring.scorer import NO_USER, Query, Scorer

_NOBODY = np.empty(0, dtype=np.int32)


class Person(NamedTuple):
    """A user, or with no id a visitor, and the items that they just touched, oldest first."""

    user: object = None
    recent: Any = None


class People(NamedTuple):
    names: list[str | None]
    query: Query
    skipped: dict[int, list[object]]
    """By row, the recent items that the model does not know."""


def persons(users: Any, recent: Any) -> list[Person]:
    """Pair the `users` and `recent` arguments of `recommend`."""
    if users is None and recent is None:
        raise KinrecError("Name a user, or give a visitor's items as `recent`.")
    if isinstance(recent, Mapping):
        by_user = {as_text(user): items for user, items in recent.items()}
        names = list(by_user) if users is None else [as_text(user) for user in listed(users)]
        for stranger in by_user.keys() - set(names):
            raise KinrecError(f"`recent` has items for '{stranger}', who is not among the users asked for.")
        return [Person(name, by_user.get(name)) for name in names]
    users = [None] if users is None else listed(users)
    if recent is None:
        return [Person(user) for user in users]
    if len(users) != 1:
        raise KinrecError("Recent items belong to one user. For several, map each user to their items.")
    return [Person(users[0], recent)]


def find(scorer: Scorer, asked: Sequence[Person]) -> People:
    data = scorer.data
    names = [None if person.user is None else as_text(person.user) for person in asked]
    users = data.users.find(names)
    if None in names:
        users[[name is None for name in names]] = NO_USER
    recent, skipped = [_NOBODY] * len(asked), {}
    for row, person in enumerate(asked):
        if person.recent is not None:
            items = data.items.find(touched := listed(person.recent))
            recent[row] = items[items >= 0]
            if len(recent[row]) < len(items):
                skipped[row] = [name for name, item in zip(touched, items, strict=True) if item < 0]
    return People(names, query_of(scorer, users, names, recent if any(map(len, recent)) else None), skipped)


def query_of(
    scorer: Scorer, users: np.ndarray, names: Sequence[str | None], recent: list[np.ndarray] | None = None
) -> Query:
    """Return a query that also holds the friends of those who like nothing yet."""
    query = Query(users, recent)
    if scorer.data.friends is None:
        return query
    blank = np.flatnonzero(~scorer.knows_users(users) & (query.recent_counts == 0)).tolist()
    friends = [_NOBODY] * len(users)
    for row in blank:
        if (name := names[row]) is not None:
            friends[row] = scorer.data.followed(name)
    return Query(users, recent, friends=friends) if blank else query
