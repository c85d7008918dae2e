"""Writing files so that a failure leaves the earlier one whole."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from kinrec.errors import KinrecError


def check_writable(path: Path, inputs: Iterable[str | Path | None] = ()) -> None:
    """Fail now, not after the work, if `path` cannot be written or is one of the work's `inputs`."""
    if path.is_file() and any(name and Path(name).is_file() and path.samefile(name) for name in inputs):
        raise KinrecError(f"Writing {path} would destroy an input. Give another output file.")
    if path.is_dir():
        raise KinrecError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not path.parent.is_dir():
        raise KinrecError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not _is_stream(path):
        # Only trying tells: permissions say nothing of a read-only or virtual file system.
        with _reported(path), TemporaryFile(dir=path.resolve().parent):
            pass


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise KinrecError(f"Cannot make the folder {folder}: {error.strerror}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete and on disk."""
    check_writable(path)
    if _is_stream(path):
        with _reported(path), path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with _reported(path):
            with draft.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KinrecError(f"Cannot write {path}: {error.strerror or error}.") from error


def _is_stream(path: Path) -> bool:
    """A pipe or a device such as /dev/null is written to, never replaced."""
    return path.is_fifo() or path.is_char_device()
