"""The kinds of table that people bring, and the names that their columns go by."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from kinrec.data.options import ReadOptions

Tiers = tuple[frozenset[str], ...]


def simplified(name: object) -> str:
    """`Customer ID`, `customer_id` and RecBole's `customer_id:token` are one name."""
    text = unicodedata.normalize("NFKC", str(name or "")).strip().casefold()
    return re.sub(r"[\W_]|\(utc\)$", "", re.sub(r":(token|float)(_seq)?$", "", text))


def _tiers(*tiers: str) -> Tiers:
    """Names in order of preference; `user*` stands for `user` and `user_id`."""
    return tuple(
        frozenset(tier.replace("*", "").split()) | frozenset(tier.replace("*", "id").split())
        for tier in tiers
    )


_USER = _tiers(
    "user* customer* client* memberid visitor* reviewer* shopper* buyer* uid customerno customernumber",
    "email customeremail useremail buyeremail emailaddress username login account* person* profile* reader* "
    "member listener* viewer* player* student* subscriber* userpseudoid distinctid anonymousid",
    "customername",
)
_ITEM = _tiers(
    "parentasin",
    "item* product* sku* asin iid stockcode itemcode productcode itemsku productsku lineitemsku variantsku "
    "itemno itemnumber article* movie* film* book* isbn track* song* video* game* business* venue* bookmark* "
    "content* anime* recipe* course* listing* post*",
    "artist* album* locationid poiid tagid variantid ean upc gtin",
    "itemname productname lineitemname itemtitle producttitle movietitle booktitle",
)
_TIME = _tiers(
    "time timestamp datetime",
    "ts eventtime eventtimestamp unixtime unixreviewtime timestampms epoch checkintime",
    "date createdat created createdon occurredat eventdate orderdate ordertime orderedat invoicedate "
    "purchasedate purchasetime purchasedat transactiondate ratedat dateadded tdat",
    "reviewtime reviewdate since when",
)
_DOMAIN = _tiers("domain", "domainid domainname")


@dataclass(frozen=True)
class Kind:
    name: str
    roles: dict[str, Tiers]
    needed: tuple[str, ...]
    """The roles that hold ids."""
    positions: tuple[str, ...]
    """The roles of the first columns where there is no header."""

    @property
    def is_list(self) -> bool:
        """Without a header, each whole line is one id."""
        return len(self.positions) == 1


EVENTS = Kind(
    "events",
    {
        "user": _USER,
        "item": _ITEM,
        "time": _TIME,
        "rating": _tiers("rating", "ratings overall stars starrating userrating bookrating reviewscore"),
        "event": _tiers(
            "event",
            "eventtype eventname action actiontype behavior behaviortype behaviour behaviourtype "
            "interaction interactiontype activity activitytype",
        ),
        "session": _tiers("session", "sessionid usersession sessionkey visitid"),
        "domain": _DOMAIN,
    },
    needed=("user", "item"),
    positions=("user", "item", "rating", "time"),
)
# In `user,follower` it is the follower who follows, so the user's column is then the friend.
FRIENDS = Kind(
    "friends",
    {
        "user": _tiers(
            "follower* truster* trustor* source* src from* fromuser* fromnodeid user1 userid1 usera"
        )
        + _USER,
        "friend": _tiers(
            "friend* contact* followee* followed* following* follows trustee* target* dst to* touser* "
            "tonodeid user2 userid2 userb"
        )
        + _USER,
        "time": _TIME,
    },
    needed=("user", "friend"),
    positions=("user", "friend"),
)
CATALOG = Kind(
    "catalogue",
    {
        "item": _ITEM[:2] + _tiers("id") + _ITEM[2:],
        "title": _tiers(
            "title",
            "name itemname productname itemtitle producttitle movietitle booktitle",
            "product item movie film book",
        ),
        "available": _tiers("available", "isavailable instock"),
        "domain": _DOMAIN,
    },
    needed=("item",),
    positions=("item", "title"),
)
ID_LISTS = {
    "user": Kind("users", {"user": _USER + _tiers("id")}, needed=("user",), positions=("user",)),
    "item": Kind(
        "items", {"item": _ITEM + _tiers("id"), "domain": _DOMAIN}, needed=("item",), positions=("item",)
    ),
}


class ItemInDomain(str):
    """An id from a list that also gives its domain, which only a model with per-domain ids heeds."""

    domain: str | None

    def __new__(cls, item: str, domain: str | None = None) -> Self:
        named = super().__new__(cls, item)
        named.domain = domain
        return named


@dataclass
class Reading:
    """One kind of table being read: what was asked, and what there is to tell afterwards."""

    kind: Kind
    options: ReadOptions
    inherited: bool = False
    """The options were given for another file, so they yield where this one plainly differs."""
    notes: list[str] = field(default_factory=list)

    def named(self, role: str) -> str | None:
        """Return the column that the options give for `role`."""
        given = getattr(self.options, f"{role}_col", None)
        # Friends and catalogues may well call an id what the events do, but not put it in the same place.
        shared = role in self.kind.needed and not str(given).isdigit()
        return given if self.kind is EVENTS or shared else None

    def roles_in(self, cells: Sequence[object]) -> set[str]:
        """Return the roles that would be found if `cells` were the header."""
        names = set(map(simplified, cells)) - {""}
        found = set()
        for role, tiers in self.kind.roles.items():
            given = simplified(self.named(role))
            for tier in (set() if given.isdigit() else {given}, *tiers):
                if names & tier:
                    found.add(role)
                    names.remove(min(names & tier))
                    break
        return found

    def is_header(self, cells: Sequence[object]) -> bool:
        return self.roles_in(cells) >= set(self.kind.needed)
