"""Loops that no library covers. Numba is slow to load, so only large jobs import their modules."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(nogil=True, cache=True)(function)
    except RuntimeError:  # No folder can be written to, so each process compiles anew.
        return njit(nogil=True)(function)
