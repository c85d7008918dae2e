"""What kinrec says while it works: notes go to the `kinrec` logger, bars to a terminal."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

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
