"""The same events with one kind of knowledge taken away. Every index stays, so the targets are the same."""

from dataclasses import replace

import numpy as np

from kinrec.data.dataset import Dataset
from kinrec.data.splits import pair_numbers, with_friends_so_far
from kinrec.errors import KinrecError, unknown

PARTS = ("friends", "domains", "other-domains", "times")


def check_part(part: str, data: Dataset, task: str) -> None:
    if part not in PARTS:
        raise unknown("--without", part, PARTS)
    if part == "friends":
        if data.friends is None:
            raise KinrecError("The data has no friends to do without. Give them with --friends.")
    elif not data.has(column := "time" if part == "times" else "domain"):
        raise KinrecError(f"The data has no {column}s to do without. Name their column with --{column}-col.")
    if part == "other-domains" and task == "next-item":
        raise KinrecError("A next-item list runs across all domains. Use other-domains with the task top-n.")


def variant_name(model: str, part: str) -> str:
    return f"{model} without {part}"


def without(data: Dataset, part: str | None, seed: int) -> Dataset:
    match part:
        case "friends":
            return replace(data, friends=None)
        case "domains":
            return replace(data, events=data.events.drop("domain", strict=False))
        case "times":
            return _timeless(data, seed)
    return data


def _timeless(data: Dataset, seed: int) -> Dataset:
    # Undated, a friendship made after these events would be taken to precede them.
    friends = with_friends_so_far(data).friends
    friends = None if friends is None else friends.drop("time", strict=False)
    # The order of the rows is a clock too. A pair's repeats keep theirs, since its last rating counts.
    pairs = pair_numbers(data.events)
    order = np.argsort(np.random.default_rng(seed).permutation(len(pairs))[pairs], kind="stable")
    options = replace(data.options, session_gap=None, session_period=None)
    return replace(
        data, events=data.events.drop("time", strict=False)[order], friends=friends, options=options
    )
