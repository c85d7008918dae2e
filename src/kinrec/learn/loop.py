"""The one training loop."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from kinrec.errors import KinrecError
from kinrec.learn.share import split
from kinrec.progress import Step, announce, track

Schedule = Callable[[int], float]
"""Maps a step to the factor on the learning rate."""


@contextmanager
def seeded(seed: int, device: str) -> Iterator[torch.device]:
    """Build and train inside this block: its draws follow `seed`, and the caller's generators are kept."""
    chosen = find_device(device)
    with torch.random.fork_rng(devices=[chosen] if chosen.type == "cuda" else []), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        if chosen.type == "cuda":
            with torch.cuda.device(chosen):
                torch.cuda.manual_seed(seed)
        with within_memory(chosen):
            yield chosen


@contextmanager
def within_memory(device: torch.device) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise KinrecError(
            f"The device '{device}' ran out of memory. Choose smaller settings, or the device cpu."
        ) from error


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
    periods: dict[nn.Parameter, int] | None = None,
    description: str = "Training",
) -> None:
    """Take an AdamW step for each of `losses`, `steps` at most, and leave `network` in eval mode.

    `losses` is a generator, so it can validate between steps and stop early by returning.
    A table in `periods` has sparse gradients, and takes their sum once in so many steps: Adam passes over
    every row, which is too dear for a table that grows with the data.
    """
    schedule = schedule or hold_then_decay(steps)
    factors, periods = rate_factors or {}, periods or {}
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [{"params": [p], "weight_decay": weight_decay * periods.get(p, 1)} for p in parameters]
    optimizer = torch.optim.AdamW(groups, fused=True)
    sums = {table: torch.zeros_like(table) for table in periods}
    network.train()
    for step, loss in track(zip(range(steps), losses, strict=False), description, steps):
        if not math.isfinite(value := loss.item()):
            raise _diverged(step, rate)
        announce(Step(description, step, steps, value))
        loss.backward()
        due = {table for table, period in periods.items() if (step + 1) % period == 0}
        for table, total in sums.items():
            if table.grad is not None:
                total += table.grad
            table.grad = total if table in due else None
        for parameter, group in zip(parameters, optimizer.param_groups, strict=True):
            if parameter.grad is not None:
                split().batch.averaged(parameter.grad)
            group["lr"] = rate * factors.get(parameter, 1.0) * schedule(step)
        optimizer.step()
        optimizer.zero_grad()
        for table in due:
            sums[table].zero_()
    if not all(parameter.detach().square().sum().isfinite() for parameter in network.parameters()):
        raise _diverged(steps, rate)
    network.eval()


def _diverged(step: int, rate: float) -> KinrecError:
    return KinrecError(
        f"Training diverged at step {step}: the numbers are no longer finite. Try a rate lower than {rate:g}."
    )


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise KinrecError(f"PyTorch finds no GPU for the device '{name}'. Use auto or cpu.")
    return device
