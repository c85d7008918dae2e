"""Ray behind the standard library's `Executor`."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import ray

from kinrec.cluster.calls import answer, receive
from kinrec.errors import KinrecError

T = TypeVar("T")

_RETRIES = 3
_POLL_SECONDS = 0.2


class RayExecutor(ThreadPoolExecutor):
    """Runs each call as a Ray task, `size` at a time. A call whose worker dies is made again elsewhere.

    A thread here waits for each task under way, so the calls still queued hold no memory in the cluster.
    """

    def __init__(self, device: str) -> None:
        resources = ray.cluster_resources()
        self.unit = "GPU" if device.startswith("cuda") or (device == "auto" and "GPU" in resources) else "CPU"
        """What a task takes one of."""
        self.size = int(resources.get(self.unit, 0))
        if not self.size:
            raise KinrecError(f"The Ray cluster has no {self.unit}. Add a node, or choose another device.")
        super().__init__(self.size)
        self._task = ray.remote(num_cpus=1, num_gpus=int(self.unit == "GPU"), max_retries=_RETRIES)(answer)
        self._abandoned = False

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._run, partial(function, *args, **kwargs))

    def abandon(self) -> None:
        """Drop the calls that wait, and stop those under way."""
        self._abandoned = True
        self.shutdown(cancel_futures=True)

    def _run(self, call: Callable[[], T]) -> T:
        task = self._task.remote(call)
        while not ray.wait([task], timeout=_POLL_SECONDS)[0]:
            if self._abandoned:
                ray.cancel(task, force=True)
                raise CancelledError
        return receive(task)
