"""What each endpoint takes. The checks and the OpenAPI description both come from these classes."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, model_validator

from kinrec.errors import KinrecError
from kinrec.recommender.filters import Filters
from kinrec.recommender.people import Person, persons
from kinrec.server import limits

T = TypeVar("T")

Id = str | StrictInt | StrictFloat
Value = Id | StrictBool
K = Annotated[int, Field(ge=1, le=limits.K, description="The length of each list.")]
User = Annotated[Id | None, Field(description="Leave out for a visitor with no id.")]
Names = Annotated[list[T], Field(max_length=limits.NAMES, fail_fast=True)]
FilterValues = Annotated[list[T], Field(max_length=limits.FILTER_VALUES, fail_fast=True)]
Basket = Annotated[list[Id], Field(max_length=limits.RECENT, fail_fast=True)]
Recent = Annotated[Basket | None, Field(description="The items just touched, oldest first.")]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Filtered(Question):
    domain: Id | None = Field(None, description="Only this domain's items.")
    allow: FilterValues[Id] | None = Field(None, description="Only these items. An empty list means none.")
    deny: FilterValues[Id] | None = Field(None, description="Never these items.")
    where: Annotated[dict[str, FilterValues[Value] | Value], Field(max_length=limits.NAMES)] | None = Field(
        None, description="Catalogue columns and the values to keep. In a query, COLUMN=VALUE."
    )
    exclude: Names[Id] | str | None = Field(None, description="seen, recent, none, or event types.")

    @property
    def filters(self) -> Filters:
        given: Any = {
            name: value for name in Filters.__annotations__ if (value := getattr(self, name)) is not None
        }
        if isinstance(self.exclude, list) and len(self.exclude) == 1:
            given["exclude"] = str(self.exclude[0])
        return given


class Recommend(Filtered):
    user: User = None
    recent: Recent = None
    k: K = 10
    per_domain: bool = Field(False, description="Give k items in each domain.")

    @property
    def people(self) -> list[Person]:
        return persons(self.user, self.recent)


class RecommendMany(Recommend):
    users: Annotated[list[Id], Field(max_length=limits.USERS, fail_fast=True)] | None = None
    recent: Basket | Annotated[dict[str, Basket], Field(max_length=limits.USERS)] | None = Field(  # type: ignore[assignment]
        None, description="The items just touched, oldest first. For several users, a list by user."
    )

    @model_validator(mode="after")
    def _one_way_to_name_users(self) -> Self:
        if self.user is not None and self.users is not None:
            raise KinrecError("Give either `user` or `users`.")
        return self

    @property
    def people(self) -> list[Person]:
        return persons(self.users if self.user is None else self.user, self.recent)


class Rank(Filtered):
    user: User = None
    recent: Recent = None
    items: list[Id] = Field(max_length=limits.CANDIDATES, fail_fast=True, description="The candidates.")


class Similar(Filtered):
    item: Names[Id] | Id = Field(description="One item, or several for a list each.")
    k: K = 10


class Explain(Question):
    user: User = None
    recent: Recent = None
    item: Id
    k: K = Field(10, description="The most reasons of each kind.")


class History(Question):
    user: Id
    k: K = Field(10, description="The most events, and the most friends.")


class Item(Question):
    item: Id


class Search(Question):
    q: str = Field("", max_length=limits.SEARCH_LETTERS, description="Part of an id or a title, in any case.")
    k: K = 10
