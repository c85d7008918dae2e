"""How to read events. Python's keywords, the command line's options and the model file derive from this."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Literal, get_args, get_origin
from zoneinfo import available_timezones

from kinrec.errors import KinrecError, unknown

DateOrder = Literal["day-first", "month-first", "year-first"]
TimeUnit = Literal["s", "ms", "us", "ns", "excel"]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}


def option(default: Any, help: str) -> Any:
    """Declare a dataclass field that is also a command-line option."""
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class ReadOptions:
    user_col: str | None = option(None, "The column that holds the user: its name, or its number from 1.")
    item_col: str | None = option(None, "The column that holds the item.")
    time_col: str | None = option(None, "The column that holds the time, or 'none'.")
    rating_col: str | None = option(None, "The column that holds the rating, or 'none'.")
    event_col: str | None = option(None, "The column that holds the event type, or 'none'.")
    session_col: str | None = option(None, "The column that holds the session, or 'none'.")
    domain_col: str | None = option(None, "The column that holds the domain, or 'none'.")
    weights: dict[str, float] | None = option(None, "Weights of event types: view=1,buy=10,return=-14.")
    min_rating: float | None = option(None, "A rating under this is seen but not liked.")
    item_ids: Literal["shared", "per-domain"] | None = option(
        None, "Whether an item id means one item everywhere, or another in each domain."
    )
    mutual: bool = option(False, "Each friends row also holds in reverse.")
    session_gap: str | None = option(None, "Start a session after this much silence, such as 30m.")
    session_period: Literal["day", "week", "month"] | None = option(
        None, "Make one session of each calendar period."
    )
    encoding: str | None = option(None, "The text encoding, such as cp1251 or shift_jis.")
    separator: str | None = option(None, "What stands between fields, such as ';' or 'tab'.")
    header: bool | None = option(None, "Whether the first row names the columns.")
    layout: Literal["table", "adjacency"] | None = option(
        None, "Whether a line is one event, or a user and then all of their items."
    )
    sheet: str | None = option(None, "The sheet of a workbook to read, if not the first.")
    decimal: Literal["point", "comma"] | None = option(None, "The decimal mark in ratings.")
    date_order: DateOrder | None = option(None, "How to read a date such as 03/04/2024.")
    time_unit: TimeUnit | None = option(None, "What a time that is a number counts; excel is days from 1900.")
    time_zone: str | None = option(None, "The zone of times that name none, such as Europe/Paris; else UTC.")

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None:
                object.__setattr__(self, each.name, _checked(each.name, each.type, value))
        if self.session_gap and self.session_period:
            raise KinrecError("Give --session-gap or --session-period, not both.")


def seconds(duration: str) -> float:
    """Return the length of a duration such as 30m or 1.5h."""
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+)", duration.strip())
    if not parts or parts[2] not in _SECONDS:
        raise KinrecError(
            f"'{duration}' is not a length of time. Write a number and a unit: 90s, 30m, 12h, 2d or 1w."
        )
    return float(parts[1]) * _SECONDS[parts[2]]


def _checked(name: str, annotation: Any, value: Any) -> Any:
    """Return `value` as it is kept, which is always something that JSON can hold."""
    kind = (get_args(annotation) or [annotation])[0]
    flag = "--" + name.replace("_", "-")
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise unknown(flag, value, get_args(kind))
        return value
    if kind is bool:
        if value not in (True, False):
            raise KinrecError(f"{name} must be True or False, not {value!r}.")
        return bool(value)
    if kind is float:
        return _number(flag, value)
    if name == "weights":
        return _weights(value)
    text = str(value)
    if name == "session_gap":
        seconds(text)
    elif name == "encoding":
        try:
            "a".encode(text)
        except (LookupError, ValueError):
            raise KinrecError(
                f"Unknown --encoding '{text}'. Usual ones are utf-8, cp1252 and utf-16."
            ) from None
    elif name == "time_zone" and text not in (zones := available_timezones()):
        raise unknown(flag, text, sorted(zones))
    elif name == "separator":
        text = _SEPARATOR_NAMES.get(text.lower(), text)
        if not text or set(text) & set('"\r\n'):
            raise KinrecError("--separator cannot be empty, a quote or a line end.")
    return text


def _number(what: str, value: object) -> float:
    try:
        number = float(value) if isinstance(value, str | Real) else math.nan
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise KinrecError(f"{what} must be a finite number, not {value!r}.")
    return number


def _weights(given: object) -> dict[str, float]:
    if isinstance(given, str) and all("=" in pair for pair in given.split(",")):
        given = dict(pair.rsplit("=", 1) for pair in given.split(","))
    if not isinstance(given, Mapping):
        raise KinrecError(f"Cannot read the weights {given!r}. Give each event type one: view=1,buy=10.")
    return {str(name).strip(): _number(f"The weight of '{name}'", weight) for name, weight in given.items()}
