"""Marks on a setting's type that tell the tuner what to try. An unmarked setting is left alone."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Between:
    """Any value from `low` to `high`; whole numbers where both are."""

    low: float
    high: float


@dataclass(frozen=True)
class Around:
    """Up to `factor` times more or less than the default, which may follow the data."""

    factor: float


class Among:
    """One of a few values."""

    def __init__(self, *choices: object) -> None:
        self.choices = choices
