"""What each endpoint returns. These types describe it for OpenAPI; answers are not checked against them."""

from datetime import datetime
from typing import Any, Literal, NotRequired

from pydantic_core import to_json
from starlette.responses import Response
from typing_extensions import TypedDict

Id = str | int


class Item(TypedDict):
    item: Id
    domain: NotRequired[str | None]
    title: NotRequired[str | None]


class Ranked(Item):
    user: NotRequired[Id | None]
    rank: int
    score: float | None
    source: Literal["model", "recent", "friends", "popular"] | None


class Lists(TypedDict):
    """`skipped` holds the recent items that the model does not know."""

    items: list[Ranked]
    skipped: list[Id]


class Neighbour(Item):
    query: Id
    query_domain: NotRequired[str]
    rank: int
    score: float


class Neighbours(TypedDict):
    items: list[Neighbour]


class Reason(TypedDict):
    kind: str
    id: str | None
    weight: float
    measure: Literal["share", "attention", "likeness"]
    title: NotRequired[str | None]


class Reasons(TypedDict):
    reasons: list[Reason]
    skipped: list[Id]


class Event(Item):
    time: NotRequired[datetime]
    rating: NotRequired[float | None]
    event: NotRequired[str | None]
    session: NotRequired[str | None]


class Past(TypedDict):
    """`total` counts all of the user's events."""

    items: list[Event]
    total: int
    friends: list[Id]


class FoundUser(TypedDict):
    user: Id
    items: int


class FoundItem(Item):
    users: int


class Matches(TypedDict):
    users: list[FoundUser]
    items: list[FoundItem]


class About(TypedDict):
    name: str
    users: int
    items: int
    domains: list[str]
    item_ids: Literal["shared", "per-domain"]
    loaded: datetime


class Health(TypedDict):
    """`stale` means that the file is bad and an earlier model answers. Only `status` needs no token."""

    status: Literal["ok", "stale"]
    problem: NotRequired[str | None]
    model: NotRequired[About]


class Mistake(TypedDict):
    detail: str


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return to_json(content, inf_nan_mode="null", bytes_mode="base64")
