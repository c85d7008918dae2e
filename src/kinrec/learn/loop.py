"""The one training loop."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from kinrec.errors import KinrecError
from kinrec.progress import Step, announce, track

Schedule = Callable[[int], float]
"""Maps a step to the factor on the learning rate."""


@contextmanager
def seeded(seed: int, device: str) -> Iterator[torch.device]:
    """Build and train inside this block: its draws follow `seed`, and the caller's generators are kept."""
    chosen = _device(device)
    with torch.random.fork_rng(devices=[chosen] if chosen.type == "cuda" else []), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        if chosen.type == "cuda":
            with torch.cuda.device(chosen):
                torch.cuda.manual_seed(seed)
        yield chosen


def hold_then_decay(steps: int) -> Schedule:
    """Hold the rate for half of the steps, then let it fall to zero."""
    return lambda step: min(1.0, 2 * (steps - step) / steps)


def train(
    network: nn.Module,
    losses: Iterable[Tensor],
    steps: int,
    rate: float,
    *,
    schedule: Schedule | None = None,
    weight_decay: float = 0.0,
    rate_factors: dict[nn.Parameter, float] | None = None,
    description: str = "Training",
) -> None:
    """Take an AdamW step for each of `losses`, `steps` at most, and leave `network` in eval mode.

    `losses` is a generator, so it can validate between steps and stop early by returning.
    """
    schedule = schedule or hold_then_decay(steps)
    factors = rate_factors or {}
    groups = [{"params": [p], "factor": factors.get(p, 1.0)} for p in network.parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(groups, weight_decay=weight_decay, fused=True)
    network.train()
    for step, loss in track(zip(range(steps), losses, strict=False), description, steps):
        if not math.isfinite(value := loss.item()):
            raise _diverged(step, rate)
        announce(Step(description, step, steps, value))
        loss.backward()
        for group in optimizer.param_groups:
            group["lr"] = rate * group["factor"] * schedule(step)
        optimizer.step()
        optimizer.zero_grad()
    if not all(parameter.detach().square().sum().isfinite() for parameter in network.parameters()):
        raise _diverged(steps, rate)
    network.eval()


def _diverged(step: int, rate: float) -> KinrecError:
    return KinrecError(
        f"Training diverged at step {step}: the numbers are no longer finite. Try a rate lower than {rate:g}."
    )


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise KinrecError(f"PyTorch finds no GPU for the device '{name}'. Use auto or cpu.")
    return device
