"""This worker's share of training. A process on its own has all of it, and sums nothing.

Workers draw the same random numbers and split one thing between them: the batch, or the columns of the
embedding table. So together they take the steps that one process would.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import torch
from torch import Tensor

from kinrec.errors import KinrecError


class Share(NamedTuple):
    rank: int = 0
    workers: int = 1

    def of(self, count: int) -> slice:
        """Return this worker's part of `count` things."""
        return slice(count * self.rank // self.workers, count * (self.rank + 1) // self.workers)

    def summed(self, values: Tensor) -> Tensor:
        """Add the other workers' `values` to these, in place. To autograd, theirs are a constant."""
        if self.workers > 1:
            try:
                torch.distributed.all_reduce(values.detach())
            except RuntimeError as error:
                raise KinrecError(
                    "Training lost a worker, which may have run out of memory. "
                    "Look at the cluster's logs, then run this again."
                ) from error
        return values

    def averaged(self, values: Tensor) -> Tensor:
        return self.summed(values).div_(self.workers) if self.workers > 1 else values

    def joined(self, part: Tensor, width: int) -> Tensor:
        """Return all `width` columns, given this worker's."""
        if self.workers == 1:
            return part
        whole = part.new_zeros(*part.shape[:-1], width)
        whole[..., self.of(width)] = part
        return self.summed(whole)


class Split(NamedTuple):
    batch: Share = Share()
    """Each worker holds the whole network. Gradients are averaged, so a split term counts `workers` times."""
    columns: Share = Share()
    """Each worker holds some columns, which is enough where they meet only in logits. Those are summed."""


_ALONE = Split()
_split = ContextVar("split", default=_ALONE)


def split() -> Split:
    return _split.get()


@contextmanager
def splitting(how: Split) -> Iterator[None]:
    """Train inside this block as one worker of torch.distributed's default group."""
    token = _split.set(how)
    try:
        yield
    finally:
        _split.reset(token)
