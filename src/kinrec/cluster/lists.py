"""Everybody's lists, scored by many workers, as a folder of Parquet parts."""

import io
import re
from concurrent.futures import as_completed
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

import polars as pl

from kinrec.cluster.session import connect
from kinrec.errors import KinrecError
from kinrec.files import check_writable, replacing
from kinrec.progress import track
from kinrec.recommender.filters import Filters
from kinrec.recommender.recommender import Recommender

_PART = re.compile(r"kinrec-\d+-of-\d+\.parquet")
_MOST_ROWS_A_PART = 1_000_000
_PARTS_A_WORKER = 4


def write_parts(
    model: Recommender,
    folder: str | Path,
    k: int = 10,
    *,
    address: str = "local",
    per_domain: bool = False,
    **filters: Unpack[Filters],
) -> list[Path]:
    """Write `recommend_all` to `folder`, and return the parts in the order of the users.

    A part holds a fixed range of users and comes back whole or not at all, so a worker's death loses and
    repeats nobody. Only this process writes, so the nodes need share no files. The parts of an earlier
    run are replaced once all the new ones are there.
    """
    folder, request = Path(folder), {"k": k, "per_domain": per_domain, **filters}
    _check_folder(folder)
    # A mistake in the request shows before a cluster starts.
    next(model.stream_all(k, per_domain=per_domain, users=slice(0, 1), **filters))
    rows_a_user = min(k * (len(model.data.domains) if per_domain else 1), model.data.n_items)
    with connect(address) as executor:
        import ray

        ranges = _ranges(model.data.n_users, rows_a_user, executor.size)
        parts = [folder / f"kinrec-{n:05}-of-{len(ranges):05}.parquet" for n in range(len(ranges))]
        stored = ray.put((model, request))
        waiting = {executor.submit(_part, stored, r): part for r, part in zip(ranges, parts, strict=True)}
        folder.mkdir(exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=folder) as drafts:
            for done in track(as_completed(waiting), "Ranking", len(parts)):
                with replacing(Path(drafts, waiting.pop(done).stem)) as file:
                    file.write(done.result())
            for stale in [path for path in folder.iterdir() if _PART.fullmatch(path.name)]:
                stale.unlink()
            return [Path(drafts, part.stem).replace(part) for part in parts]


def _check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise KinrecError(f"{folder} is a file, and the parts need a folder. Give another name.")
    check_writable(folder / ".part" if folder.exists() else folder)
    for path in folder.glob("*.parquet"):
        if not _PART.fullmatch(path.name):
            raise KinrecError(f"{path} would be read as one of the parts. Move it, or give another folder.")


def _ranges(n_users: int, rows_a_user: int, workers: int) -> list[slice]:
    size = max(1, min(-(-n_users // (_PARTS_A_WORKER * workers)), _MOST_ROWS_A_PART // rows_a_user))
    return [slice(start, min(start + size, n_users)) for start in range(0, n_users, size)]


def _part(stored: Any, users: slice) -> bytes:
    model, request = _fetched(stored)
    file = io.BytesIO()
    pl.concat(model.stream_all(users=users, **request)).write_parquet(file)
    return file.getvalue()


@lru_cache(maxsize=1)
def _fetched(stored: Any) -> tuple[Recommender, dict[str, Any]]:
    """A worker unpacks the model once. Its arrays stay in memory that a node's workers share."""
    import ray

    return ray.get(stored)
