"""What kinrec says while it works: notes go to the `kinrec` logger, bars to a terminal."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_PATIENCE = 0.1

log = logging.getLogger("kinrec")
_bar_showing = ContextVar("bar_showing", default=False)


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `steps` under a bar with the time left. Quiet in a pipe, and inside another bar."""
    if _bar_showing.get() or not (sys.stderr and sys.stderr.isatty()):
        yield from steps
        return
    from rich.console import Console
    from rich.progress import Progress

    _bar_showing.set(True)
    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            yield from bar.track(steps, total=total, description=description)
    finally:
        _bar_showing.set(False)


class Step(NamedTuple):
    """One step of a training loop."""

    description: str
    number: int
    """Counts from 0."""
    total: int
    loss: float


class OutOfTime(Exception):
    """Training would end after the deadline."""


_watchers: ContextVar[tuple[Callable[[Step], None], ...]] = ContextVar("watchers", default=())


@contextmanager
def watching(watcher: Callable[[Step], None]) -> Iterator[None]:
    """Show `watcher` every training step inside this block. It may raise to stop the fit."""
    token = _watchers.set((*_watchers.get(), watcher))
    try:
        yield
    finally:
        _watchers.reset(token)


def announce(step: Step) -> None:
    for watcher in _watchers.get():
        watcher(step)


def ending_by(deadline: float) -> Callable[[Step], None]:
    """Return a watcher that stops training as soon as its pace shows that it cannot end by `deadline`.

    The deadline is on the clock of `time.monotonic`.
    """
    began = 0.0

    def check(step: Step) -> None:
        nonlocal began
        now = time.monotonic()
        if step.number == 0:
            began = now
        # A few steps say little of the pace: the first are slow, and the machine may be busy for a moment.
        settled = step.number > 0 and now - began > _PATIENCE * (deadline - began)
        left = (now - began) / step.number * (step.total - step.number) if settled else 0
        if now + left > deadline:
            raise OutOfTime

    return check
