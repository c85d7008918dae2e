"""Running the application as this process's one job."""

import gc
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from kinrec.errors import KinrecError
from kinrec.progress import log
from kinrec.server.app import create_app
from kinrec.server.guard import is_loopback
from kinrec.server.watching import notes

_SWITCH_SECONDS = 0.0002


def run(path: Path, host: str, port: int, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise KinrecError(
            f"On '{host}' other machines could read people's histories, so it needs a token. "
            "Set KINREC_TOKEN to a long random text, or leave out --host."
        )
    with _tuned():
        config = uvicorn.Config(
            create_app(path, token), log_config=None, access_log=False, proxy_headers=False, ws="none"
        )
        with _listening(host, port) as listener:
            address = f"[{host}]" if ":" in host else host
            notes.info("Serving %s at http://%s:%d/ until Ctrl+C.", path, address, listener.getsockname()[1])
            uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror or error).partition(" (while")[0]
        raise KinrecError(
            f"Cannot listen on {host} port {port}: {cause}. Give another --port or --host."
        ) from error
    # Else an answer's body may wait 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


@contextmanager
def _tuned() -> Iterator[None]:
    """Set the process up for many short answers, and put it back afterwards."""
    with ExitStack() as undo:
        # One request's product is too small to share out, and BLAS's waiting threads keep their cores busy.
        undo.enter_context(threadpool_limits(1, "blas"))
        # Else each NumPy call of a small request waits 5 ms for a large batch or a model that is loading.
        undo.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_SECONDS)
        # A full collection would walk every imported module while requests wait.
        undo.callback(gc.unfreeze)
        gc.freeze()
        # Notes on a request belong in its answer. In the log, any client could fill it with its own text.
        undo.callback(log.removeFilter, _nothing)
        log.addFilter(_nothing)
        yield


def _nothing(_: object) -> bool:
    return False
