"""The one exception that a user's mistake raises."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class KinrecError(Exception):
    """A mistake in the input or the request. The message names the cause and the fix."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> KinrecError:
    """Return the error for a name that is none of `choices`, suggesting the nearest."""
    choices = list(choices)
    nearest = get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listed = ", ".join(choices[:30]) + (", ..." if len(choices) > 30 else "")
    return KinrecError(f"Unknown {kind} '{name}'.{hint} Choose from: {listed or '(none)'}.")


def check_device(name: object) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(name)):
        raise unknown("device", name, ["auto", "cpu", "cuda", "cuda:N"])


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Import optional libraries inside this block, and a missing one names the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise KinrecError(
            f"This needs {error.name}, which comes with kinrec's `{extra}` extra. "
            f'In a clone: pip install ".[{extra}]"'
        ) from error
