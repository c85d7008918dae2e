"""Trains DGRec's network, and finds out for how long where the log is small."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from kinrec.learn.loop import seeded, train
from kinrec.models.base import Run
from kinrec.models.dgrec.batches import Batches
from kinrec.models.dgrec.network import Network

if TYPE_CHECKING:
    from kinrec.models.dgrec.model import DGRec

_EPOCHS = 8
_MOST_EXAMPLES_READ = 4_000_000
_SMALL = 30_000
_HELD_OUT_ONE_IN = 5
_MOST_TRIAL_STEPS = 1_500
_PATIENCE_STEPS = 60
_USERS_A_STEP = 50_000


def trained_weights(settings: "DGRec", batches: Batches, run: Run) -> dict[str, np.ndarray]:
    assert settings.epochs, "the settings are not resolved"
    random = np.random.default_rng(run.seed)
    with seeded(run.seed, run.device) as device:
        network = Network(settings, batches.sessions, batches.n_users, batches.n_items).to(device)
        if not batches:
            network.output.weight.data.zero_()  # Untrained, it would only add noise to the counts.
        train(
            network,
            (network.loss(batch) for _ in range(settings.epochs) for batch in batches.epoch(random)),
            settings.epochs * len(batches),
            settings.rate,
            schedule=_staircase if settings.schedule == "staircase" else None,
            weight_decay=settings.weight_decay or 0,
            periods=_periods(network, batches),
            description="Training DGRec",
        )
    return network.arrays()


def epochs_for(settings: "DGRec", batches: Batches, run: Run) -> int:
    """A large log follows a rule. A small one may need few epochs or many, and is cheap to try."""
    examples = int(batches.lengths.sum())
    if len(batches.session) >= 2 * _HELD_OUT_ONE_IN and examples < _SMALL:
        return _best_epochs(settings, batches, run)
    return int(np.clip(_MOST_EXAMPLES_READ // max(examples, 1), 2, _EPOCHS))


def _best_epochs(settings: "DGRec", batches: Batches, run: Run) -> int:
    """Train on most of the sessions, and return the number of epochs after which the rest fit best."""
    random = np.random.default_rng(run.seed)
    held = random.permutation(len(batches.session)) % _HELD_OUT_ONE_IN == 0
    kept, checks = batches.only(~held), list(batches.only(held).epoch(random))
    errors: list[float] = []

    def losses(network: Network) -> Iterator[Tensor]:
        while not errors or (len(errors) - 1 - np.argmin(errors)) * len(kept) < _PATIENCE_STEPS:
            yield from (network.train().loss(batch) for batch in kept.epoch(random))
            with torch.no_grad():
                errors.append(sum(network.eval().loss(batch).item() for batch in checks))

    with seeded(run.seed, run.device) as device:
        network = Network(settings, batches.sessions, batches.n_users, batches.n_items).to(device)
        train(
            network,
            losses(network),
            _MOST_TRIAL_STEPS,
            settings.rate,
            schedule=_staircase,
            weight_decay=settings.weight_decay or 0,
            periods=_periods(network, batches),
            description="Choosing DGRec's epochs",
        )
    return int(np.argmin(errors or [0])) + 1


def _periods(network: Network, batches: Batches) -> dict[nn.Parameter, int]:
    """Move the users' table less often as it grows, so that a step's cost does not; but once an epoch."""
    return {network.users: max(1, min(math.ceil(batches.n_users / _USERS_A_STEP), len(batches)))}


def _staircase(step: int) -> float:
    return 0.98 ** (step // 400)
