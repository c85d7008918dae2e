"""Calls on another machine whose notes and mistakes arrive as if they had been made here."""

import logging
from collections.abc import Callable
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

from kinrec.errors import KinrecError
from kinrec.progress import log

T = TypeVar("T")


class Answer(NamedTuple, Generic[T]):
    value: T
    notes: list[logging.LogRecord]


def answer(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Answer[T]:
    """Call `function` on a worker, keeping what it logs."""
    notes: SimpleQueue[logging.LogRecord] = SimpleQueue()
    handler = QueueHandler(notes)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        return Answer(function(*args, **kwargs), [notes.get() for _ in range(notes.qsize())])
    finally:
        log.removeHandler(handler)


def receive(reference: Any) -> Any:
    """Wait for a worker's `answer`, log its notes, and return its value or raise its own exception."""
    import ray

    try:
        value, notes = ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise KinrecError(
            f"Ray lost a worker ({type(error).__name__}), which may have run out of memory. "
            "Look at the cluster's logs, then run this again."
        ) from error
    for note in notes:
        if log.isEnabledFor(note.levelno):
            log.handle(note)
    return value
