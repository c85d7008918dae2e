"""Events and settings in, a `Recommender` out."""

from dataclasses import replace
from typing import Any

import psutil

from kinrec.data.dataset import Dataset
from kinrec.data.read import read, read_like
from kinrec.errors import KinrecError
from kinrec.models.base import Model, Run
from kinrec.models.registry import DEFAULT_MODEL, parse
from kinrec.recommender.recommender import Recommender


def fit(
    data: Any,
    model: str | Model = DEFAULT_MODEL,
    *,
    valid: Any = None,
    target: str | None = None,
    minutes: float | None = None,
    seed: int = 0,
    device: str = "auto",
    **read_options: Any,
) -> Recommender:
    """Fit a model on every row of `data`, which is a data set or whatever `read` takes.

    `model` is spec text such as "sgcf:layers=2", or settings such as `kinrec.SGCF(layers=2)`.
    `valid` holds events that a model may choose its settings by. It is never trained on.
    `target` is the event type to choose them for, such as "buy". Every type is learnt from.
    `minutes` bounds the time that "auto" takes.
    """
    settings = within(parse(model), minutes)
    events, run = prepare(data, valid, target, seed, device, **read_options)
    _check_memory(settings, events)
    settings = settings.resolved(events, run)
    return Recommender(settings.fit(events, run), settings.name, settings.model_dump(mode="json"), int(seed))


def within(settings: Model, minutes: float | None) -> Model:
    """Return `settings` with a time limit, if one is given."""
    if minutes is None:
        return settings
    if "minutes" not in type(settings).model_fields:
        raise KinrecError(f"Only auto takes a time limit; {settings.name} follows a fixed schedule.")
    return type(settings)(**settings.model_dump(exclude_unset=True) | {"minutes": minutes})


def prepare(
    data: Any, valid: Any, target: str | None, seed: int, device: str, **read_options: Any
) -> tuple[Dataset, Run]:
    """Read and check all that a fit is given beside its settings."""
    run = Run(seed, device)
    events: Dataset = read(data, **read_options)
    if not events.liked.nnz:
        raise KinrecError("No user likes any item: every rating or total weight is too low to learn from.")
    return events, replace(
        run,
        valid=None if valid is None else read_like(valid, events),
        target=None if target is None else events.event_type(target),
    )


def _check_memory(settings: Model, data: Dataset) -> None:
    needed, total = settings.memory(data), psutil.virtual_memory().total
    if needed > total:
        raise KinrecError(
            f"Fitting {settings.name} on {data.n_users:,} users and {data.n_items:,} items needs about "
            f"{needed / 2**30:,.0f} GB, and this machine has {total / 2**30:,.0f}. "
            "Choose smaller settings, fewer events, or the model itemgraph, which needs the least."
        )
