"""How to read events. Python's keywords, the command line's options and the model file derive from this."""

from dataclasses import dataclass, field
from typing import Any, Literal


def option(default: Any, help: str) -> Any:
    """Declare a dataclass field that is also a command-line option."""
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class ReadOptions:
    user_col: str | None = option(None, "The column that holds the user.")
    item_col: str | None = option(None, "The column that holds the item.")
    time_col: str | None = option(None, "The column that holds the time.")
    rating_col: str | None = option(None, "The column that holds the rating.")
    event_col: str | None = option(None, "The column that holds the event type.")
    session_col: str | None = option(None, "The column that holds the session.")
    domain_col: str | None = option(None, "The column that holds the domain.")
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
