"""The split that `evaluate` makes, in the user's own ids, for another system to train on."""

from typing import Any, NamedTuple

import polars as pl

from kinrec.data.read import read
from kinrec.data.sessions import session_numbers, session_rule
from kinrec.data.splits import in_own_ids
from kinrec.errors import KinrecError
from kinrec.evaluation.tasks import cut
from kinrec.models.base import Run
from kinrec.progress import log


class Parts(NamedTuple):
    train: pl.DataFrame
    test: pl.DataFrame


def split(
    data: Any,
    split: str | None = None,
    *,
    task: str = "top-n",
    fold: int = 1,
    seed: int = 0,
    **read_options: Any,
) -> Parts:
    """Return the training and test events that `evaluate` uses with the same `split`, `task` and `seed`.

    `fold`, from 1 to 5, chooses among the pairs of the split "folds".
    """
    events = read(data, **read_options)
    parts = cut(events, split, task, Run(seed).seed)
    if fold not in range(1, len(parts) + 1):
        raise KinrecError(f"There is no fold {fold!r}. The split 'folds' has 1 to 5, and the others only 1.")
    part = parts[int(fold) - 1]
    log.info("Held out: %s.", part.description)
    train, test = (in_own_ids(side, side.events) for side in (part.train, part.test))
    if task == "next-item" and (rule := session_rule(events)) not in ("column", "user"):
        # Sessions were cut on the whole log, and neither part alone says how.
        assert part.rows is not None
        sessions = session_numbers(events.events, rule).gather(part.rows)
        train = train.with_columns(session=sessions.head(len(train)))
        test = test.with_columns(session=sessions.tail(len(test)))
    return Parts(train, test)
