"""The events that `auto` sets aside, as questions with answers."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kinrec.data.dataset import Dataset
from kinrec.data.sessions import session_numbers, session_rule, with_rule
from kinrec.data.splits import Split, default_method, just_after, pair_numbers
from kinrec.errors import KinrecError
from kinrec.evaluation.targets import of_type, top_n_targets
from kinrec.evaluation.visit_targets import next_item_targets
from kinrec.models.base import Run
from kinrec.progress import log
from kinrec.scoring.scorer import Query
from kinrec.selection.order import has_order, has_sessions, rows_may_be_a_clock

ENOUGH_USERS = 200
_SHARE, _MOST_LATE_EVENTS = 0.1, 100_000
_USERS_SHARE = 0.2
_FEWEST_QUESTIONS = 30
_CRAWLER_STEPS = 5000
"""Someone with more held-out steps would crowd everybody else out of the questions."""


@dataclass(frozen=True, eq=False)
class Questions:
    """People to rank for, in random order, and the items that each went on to like."""

    query: Query
    answers: csr_array
    exclude: str
    source: str
    """Where the answers come from, in words."""
    domains: np.ndarray | None = None
    """The domain that each row's list keeps to."""
    replay: Dataset | None = None

    def first(self, count: int) -> Self:
        return replace(self, query=self.query[:count], answers=self.answers[:count])


class Holdout(NamedTuple):
    train: Dataset
    questions: dict[str, Questions]
    """By situation: `lists` from a history, and `visits` under way. Either may be missing."""


def hold_out(data: Dataset, run: Run, enough_users: int = ENOUGH_USERS) -> Holdout:
    """Use the given validation set if it is large enough; else the latest events, or random ones."""
    random = np.random.default_rng(run.seed)
    if run.valid is not None:
        given = Split(data, run.valid, None, "the given validation set")
        if questions := _questions(given, given if has_order(data) else None, run.target, random):
            return Holdout(data, questions)
        log.warning(
            "The validation set is not used: fewer than %d known users have %s there on a known item that is "
            "new to them. Some training events are held out instead.",
            _FEWEST_QUESTIONS,
            "a liking" if run.target is None else f"a '{run.target}' event",
        )
    late = _latest(data)
    # A few users would make the choice a matter of luck.
    early = np.zeros_like(late) if _returning_users(data, late, run.target) >= enough_users else ~late
    early &= _random_pairs(data, run.target, random)
    held = late | early
    if not held.any() or held.all():
        return Holdout(data, {})
    train = (with_rule(data, session_rule(data)) if late.any() else data).take(~held)
    if not train.liked.nnz:
        return Holdout(data, {})
    rows = np.concatenate([np.flatnonzero(~held), np.flatnonzero(late)])
    latest, drawn = f"the latest {late.sum():,} events", f"{early.sum():,} events drawn from histories"
    both = " and ".join(compress([latest, drawn], [late.any(), early.any()]))
    visits = Split(train, data.take(late), None, latest, rows) if late.any() else None
    return Holdout(train, _questions(Split(train, data.take(held), None, both), visits, run.target, random))


def _latest(data: Dataset) -> np.ndarray:
    """Mark the last events. Those at one time, and those of a marked session, stay together."""
    if not has_order(data):
        return np.zeros(len(data.events), dtype=bool)
    timed = default_method(data) == "time"
    clock = data.events["time"].to_physical() if timed else pl.Series(np.arange(len(data.events)))
    known = clock.drop_nulls()
    wanted = min(int(_SHARE * len(known)), _MOST_LATE_EVENTS)
    cut = known[len(known) - wanted - 1]
    late, tied = ((side & clock.is_not_null()).to_numpy() for side in (clock > cut, clock == cut))
    # With coarse times, such as a week of dates, the cut falls within the last day.
    if late.sum() < wanted / 4 and (late | tied).sum() <= len(known) / 2:
        late = late | tied
    return late[session_numbers(data.events, session_rule(data))] if has_sessions(data) else late


def _returning_users(data: Dataset, late: np.ndarray, target: str | None) -> int:
    later = data.events.filter(late).filter(of_type(data, target))["user"].unique()
    return int(later.is_in(data.events["user"].filter(~late).implode()).sum())


def _random_pairs(data: Dataset, target: str | None, random: np.random.Generator) -> np.ndarray:
    """Mark a share of some users' pairs, with every event of each pair."""
    users = data.events.filter(of_type(data, target))["user"].unique().sort().to_numpy()
    chosen = np.zeros(data.n_users, dtype=bool)
    chosen[random.permutation(users[data.activity[users] > 1])[: 2 * _most_questions(data)]] = True
    held = chosen[data.events["user"].to_numpy()]
    share = min(_USERS_SHARE, _SHARE * len(held) / max(held.sum(), 1))
    pairs = pair_numbers(data.events.filter(held))
    draws = random.random(pairs.max(initial=-1) + 1)
    if rows_may_be_a_clock(data):
        # The order cannot be trusted, so only every other user loses their last pairs.
        _, first = np.unique(pairs, return_index=True)
        owners = data.events["user"].to_numpy()[held][first]
        from_the_end = np.lexsort((-first, owners)).argsort() - owners.searchsorted(owners)
        draws = np.where(owners % 2, (from_the_end + draws) / np.bincount(owners)[owners], draws)
    held[held] = (draws < share)[pairs]
    return held


def _most_questions(data: Dataset) -> int:
    """Each question costs a score for every item from every part."""
    return int(np.clip(160_000_000 // data.n_items, 2000, 5000))


def _questions(
    lists: Split, visits: Split | None, target: str | None, random: np.random.Generator
) -> dict[str, Questions]:
    found = {}
    for situation, split, ask in ("lists", lists, _lists), ("visits", visits, _visits):
        # Targets are refused where none can be scored.
        with suppress(KinrecError):
            if split is not None and len((asked := ask(split, target, random)).query) >= _FEWEST_QUESTIONS:
                found[situation] = asked
    return found


def _lists(split: Split, target: str | None, random: np.random.Generator) -> Questions:
    train = split.train
    targets, _ = top_n_targets(split, known_items=True, target=target)
    users, items = targets["user"].to_numpy(), targets["item"].to_numpy()
    users, items = users[train.activity[users] > 0], items[train.activity[users] > 0]
    lists, rows = np.unique(np.stack([users, train.item_domain[items]]), axis=1, return_inverse=True)
    answers = csr_array((np.ones(len(rows), dtype=bool), (rows, items)), (lists.shape[1], train.n_items))
    kept = random.permutation(lists.shape[1])[: _most_questions(train)]
    domains = lists[1, kept] if len(train.domains) > 1 else None
    return Questions(
        Query(lists[0, kept], until=just_after(train, len(kept))),
        answers[kept],
        "seen",
        split.description,
        domains,
    )


def _visits(split: Split, target: str | None, random: np.random.Generator) -> Questions:
    targets = next_item_targets(split, known_items=True, target=target)
    users = targets.events["user"].to_numpy()[targets.rankable]
    fit_to_ask = (targets.query.recent_counts > 0) & (np.bincount(users)[users] <= _CRAWLER_STEPS)
    kept = random.permutation(np.flatnonzero(fit_to_ask))[: _most_questions(split.train)]
    places = np.arange(len(kept)), targets.items[kept]
    answers = csr_array((np.ones(len(kept), dtype=bool), places), (len(kept), split.train.n_items))
    return Questions(targets.query[kept], answers, "recent", split.description, replay=targets.replay)
