"""A made-up shop, for the demo and for tests. No real people or sales are in it."""

from datetime import UTC, datetime, timedelta
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

_GOODS = {
    "outdoors": {
        "camping": ["Tent", "Stove", "Lantern", "Sleeping Bag", "Hammock"],
        "climbing": ["Rope", "Harness", "Chalk Bag", "Carabiner", "Crash Pad"],
        "cycling": ["Saddle", "Pannier", "Tyre Pump", "Bike Light", "Mudguard"],
        "paddling": ["Kayak", "Paddle", "Dry Bag", "Life Vest", "Spray Deck"],
    },
    "kitchen": {
        "baking": ["Loaf Tin", "Rolling Pin", "Whisk", "Proving Basket", "Sieve"],
        "coffee": ["Grinder", "Moka Pot", "Milk Jug", "Dripper", "Tamper"],
        "grilling": ["Tongs", "Skewers", "Smoker", "Grill Brush", "Meat Probe"],
        "pickling": ["Crock", "Jar Set", "Funnel", "Mandoline", "Airlock"],
    },
    "studio": {
        "painting": ["Easel", "Brush Set", "Canvas", "Palette", "Gouache"],
        "music": ["Ukulele", "Metronome", "Capo", "Tuner", "Music Stand"],
        "photography": ["Tripod", "Lens Hood", "Film Roll", "Flash", "Camera Strap"],
        "knitting": ["Needles", "Yarn", "Row Counter", "Swift", "Stitch Markers"],
    },
}
_STYLES = ["Classic", "Compact", "Deluxe", "Everyday", "Travel", "Pro"]
_OPENING = datetime(2024, 1, 1, tzinfo=UTC)


class Shop(NamedTuple):
    events: pl.DataFrame
    friends: pl.DataFrame
    catalog: pl.DataFrame


def make_shop(shoppers: int = 1200, seed: int = 0) -> Shop:
    """Shoppers have a style, and a hobby a department. A visit is about one hobby, at times a friend's."""
    random = np.random.default_rng(seed)
    catalog = pl.DataFrame(
        [
            (f"{style} {thing}".lower().replace(" ", "-"), f"{style} {thing}", department, hobby, style)
            for department, hobbies in _GOODS.items()
            for hobby, things in hobbies.items()
            for thing, style in product(things, _STYLES)
        ],
        schema=["item", "title", "domain", "hobby", "style"],
        orient="row",
    )
    hobby_of, style_of = catalog["hobby"].to_numpy(), catalog["style"].to_numpy()
    appeal = random.lognormal(sigma=0.7, size=len(catalog))

    # People of one circle tend to share hobbies, and follow each other.
    circles = random.integers(4, size=shoppers)
    hobbies = np.array(
        [
            np.array(list(choices))[
                np.where(random.random(shoppers) < 0.6, circles, random.integers(4, size=shoppers))
            ]
            for choices in _GOODS.values()
        ]
    ).T
    names = [f"shopper-{number + 1:04d}" for number in range(shoppers)]
    events, friends = [], []
    for shopper, name in enumerate(names):
        circle = np.flatnonzero((circles == circles[shopper]) & (np.arange(shoppers) != shopper))
        followed = random.choice(circle, min(len(circle), int(random.integers(6))), replace=False)
        friends += [(name, names[friend]) for friend in followed]
        taste = appeal * np.where(style_of == random.choice(_STYLES), 8, 1)
        for visit in range(2 + random.poisson(4)):
            inspirer = random.choice(followed) if len(followed) and random.random() < 0.25 else shopper
            odds = taste * np.where(hobby_of == random.choice(hobbies[inspirer]), 100, 1)
            began = _OPENING + timedelta(minutes=int(random.integers(365 * 24 * 60)))
            basket = random.choice(len(catalog), 2 + random.integers(3), replace=False, p=odds / odds.sum())
            events += [
                (name, catalog["item"][item], began + timedelta(minutes=3 * place), f"{name}-{visit + 1}")
                for place, item in enumerate(basket.tolist())
            ]
    log = pl.DataFrame(events, schema=["user", "item", "time", "session"], orient="row")
    return Shop(
        log.join(catalog.select("item", "domain"), on="item", maintain_order="left").sort(
            "time", maintain_order=True
        ),
        pl.DataFrame(friends, schema={"user": pl.String, "friend": pl.String}, orient="row"),
        catalog.drop("domain"),
    )
