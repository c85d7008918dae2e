"""Chooses a peer's settings on a tenth of the training pairs, and keeps every trial in trials.jsonl."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers.contest import Contest
from benchmarks.peers.systems import SYSTEMS, Settings
from kinrec.data.splits import in_own_ids

_TRIALS = Path(__file__).with_name("trials.jsonl")
_METRIC = "ndcg@20"
_JUDGED_USERS = 4000


def chosen(data: str, name: str) -> tuple[Settings, int]:
    """Return the best settings on record, or else the starting ones, and how many were tried."""
    trials = _trials(data, name)
    best = max(trials, key=lambda trial: trial[_METRIC])["settings"] if trials else SYSTEMS[name].settings
    return best, len(trials)


def on_validation(contest: Contest) -> Contest:
    """Return a contest inside the training data, judged on some thousands of users."""
    data = contest.train
    held = np.random.default_rng(0).random(len(data.events)) < 0.1
    train = data.take(~held)
    stride = max(1, train.n_users // _JUDGED_USERS)
    valid = in_own_ids(data, data.events.filter(held))
    valid = valid.filter(valid["user"].is_in(train.users.labels.gather_every(stride).implode()))
    return replace(contest, train=train, test=valid, folder=contest.folder / "validation", stride=stride)


def tune(validation: Contest, data: str, name: str, most_trials: int) -> None:
    """Climb the grid from the best on record, until no neighbour is better."""
    for _ in range(most_trials):
        tried = [trial["settings"] for trial in _trials(data, name)]
        untried = [each for each in _around(chosen(data, name)[0], SYSTEMS[name].grid) if each not in tried]
        if not untried:
            return
        score = round(validation.run(name, untried[0])[_METRIC], 5)
        line = json.dumps({"data": data, "system": name, "settings": untried[0], _METRIC: score})
        with _TRIALS.open("a") as file:
            print(line, file=file)
        print(line, flush=True)


def _trials(data: str, name: str) -> list[dict[str, Any]]:
    trials = map(json.loads, _TRIALS.read_text().splitlines())
    return [trial for trial in trials if (trial["data"], trial["system"]) == (data, name)]


def _around(settings: Settings, grid: dict[str, list[Any]]) -> Iterator[Settings]:
    yield settings
    for setting, values in grid.items():
        place = values.index(settings[setting])
        for value in reversed(values[max(0, place - 1) : place + 2]):
            yield settings | {setting: value}
