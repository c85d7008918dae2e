"""The model in use, kept up to date with its file."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from kinrec.errors import KinrecError
from kinrec.progress import log
from kinrec.recommender.people import Person
from kinrec.recommender.recommender import Recommender, load

POLL_SECONDS = 0.25

notes = log.getChild("server")


class WatchedModel:
    """A request reads `model` once and keeps what it got, so a swap needs no lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.loads = self.failed_loads = 0
        self.problem: str | None = None
        """Why the file as it now stands is not in use."""
        self._seen = self._tried = _stamp(path)
        self._load()

    def check(self) -> None:
        """Load the file if it has changed, and has since been left alone from one check to the next."""
        earlier, self._seen = self._seen, _stamp(self.path)
        if self._seen != earlier or self._seen == self._tried:
            return
        self._tried = self._seen
        try:
            self._load()
        except Exception as error:  # whatever is wrong with the new file, the old model still works
            cause = error if isinstance(error, KinrecError) else f"Cannot use {self.path}: {error!r}."
            self.problem = f"{cause} The earlier model still answers."
            self.failed_loads += 1
            notes.warning("%s", self.problem)
        else:
            notes.info("Now serving the new %s.", self.path)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep checking the file, in a thread of its own."""
        done = threading.Event()

        def follow() -> None:
            tidied = None
            while not done.wait(POLL_SECONDS):
                # A turn after a load, when the last requests have let go of the earlier model.
                if tidied != self._tried:
                    tidied = self._tried
                    _return_freed_memory()
                self.check()

        thread = threading.Thread(target=follow, name="kinrec-watcher", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _load(self) -> None:
        model = load(self.path)
        _warm(model)
        self.model, self.loaded, self.problem = model, datetime.now(UTC), None
        self.loads += 1


def _stamp(path: Path) -> tuple[int, ...] | None:
    """A copy may keep the old size and time of writing, but not the inode and its time of change too."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _return_freed_memory() -> None:
    """glibc keeps what is freed, which would leave the process two models larger after a few swaps."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _warm(model: Recommender) -> None:
    """Ask one question of each kind. That builds the indices that a first request would wait for."""
    data = model.data
    user, item = data.users.name(int(data.activity.argmax())), data.items.name(0)
    model.answer([Person(user), Person(user, [item]), Person(None, [item]), Person("")])
    model.similar(item)
    model.explain(user, item)
    model.history(user, 1)
