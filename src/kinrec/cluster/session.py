"""Joining a Ray cluster, and leaving the process as it was found."""

import logging
import os
import re
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from kinrec.errors import KinrecError, needing
from kinrec.progress import log

if TYPE_CHECKING:
    from kinrec.cluster.executor import RayExecutor

_PATIENCE_SECONDS = 5


@contextmanager
def connect(address: str = "local", device: str = "cpu") -> Iterator["RayExecutor"]:
    """Yield an executor on the Ray cluster at `address`: HOST:PORT, `auto`, or `local` to start one here.

    Where this process has already joined a cluster, that one is used and left running.
    With the `device` cuda, or auto on a cluster that has GPUs, each call is given one.
    """
    with ExitStack() as stack:
        stack.enter_context(_process_kept())
        with needing("ray"):
            import ray
        from kinrec.cluster.executor import RayExecutor

        if ray.is_initialized():
            log.info("Using the Ray cluster that this process has already joined.")
        else:
            stack.callback(ray.shutdown)
            _join(address)
        executor = RayExecutor(device)
        stack.callback(executor.abandon)
        yield executor


def _join(address: str) -> None:
    import ray

    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        if address not in ("local", "auto"):
            # Ray itself would keep trying for many minutes.
            socket.create_connection(_host_and_port(address), _PATIENCE_SECONDS).close()
        # Workers' output would land among the results on standard output.
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ray.exceptions.RayError) as error:
        raise KinrecError(
            f"Cannot join a Ray cluster at {address}: {str(error).rstrip('.')}. "
            "Give the address that `ray start --head` printed, or `local` to start one here."
        ) from error


def _host_and_port(address: str) -> tuple[str, int]:
    found = re.fullmatch(r"\[?([\w.:\-]+)\]?:(\d{1,5})", address)
    if not found or int(found[2]) >= 2**16:
        raise KinrecError(f"A Ray address is HOST:PORT of the head node, `auto` or `local`, not '{address}'.")
    return found[1], int(found[2])


@contextmanager
def _process_kept() -> Iterator[None]:
    """Undo what importing and starting Ray do to the process."""
    environment, on_termination = os.environ.copy(), signal.getsignal(signal.SIGTERM)
    on_exception, make_record = sys.excepthook, logging.getLogRecordFactory()
    try:
        yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        if signal.getsignal(signal.SIGTERM) is not on_termination:
            signal.signal(signal.SIGTERM, on_termination)
        sys.excepthook = on_exception
        logging.setLogRecordFactory(make_record)
