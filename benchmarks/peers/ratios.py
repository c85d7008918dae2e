"""Pairs of timings: ranking the very same vectors as implicit, starting the command, and fitting."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix, load_npz
from threadpoolctl import threadpool_limits

import kinrec
from benchmarks.common import run_kinrec
from benchmarks.peers.worker import K

_REPEATS, _SINGLE_USERS = 3, 1000


class Ratio(NamedTuple):
    what: str
    ours: float
    peer: str | None = None
    theirs: float | None = None


def all_users(folder: Path) -> list[Ratio]:
    model, peer, seen = _same_vectors(folder)
    lists = partial(peer.recommend, np.arange(seen.shape[0]), seen, N=K)
    ours = _median_seconds([partial(model.recommend_all, k=K)] * _REPEATS)
    return [
        Ratio(f"Top {K} for all users, 64 dimensions", ours, "implicit, same vectors", _at_best([lists] * 2))
    ]


def one_user(folder: Path) -> list[Ratio]:
    model, peer, seen = _same_vectors(folder)
    users = np.random.default_rng(0).integers(seen.shape[0], size=_SINGLE_USERS).tolist()
    ours = _median_seconds(partial(model.recommend, name, k=K) for name in model.data.users.labels[users])
    theirs = _at_best([partial(peer.recommend, user, seen[user], N=K) for user in users])
    return [Ratio(f"Top {K} for one user, with ids and frame", ours, "implicit's bare call", theirs)]


def start_up(folder: Path) -> list[Ratio]:
    file = _model_file(folder, "auto", "auto")
    commands = {
        "`kinrec --help`": ["--help"],
        "`kinrec recommend --user`, from the `auto` file": ["recommend", file, "--user", 0],
    }
    return [
        Ratio(what, median(run_kinrec(*command).seconds for _ in range(_REPEATS)))
        for what, command in commands.items()
    ]


RATIOS = {"all-users": all_users, "one-user": one_user, "start-up": start_up}


def of_fits(results: dict[str, Any]) -> list[Ratio]:
    """Return the ratios that follow from the systems' own runs."""
    ratios = []
    if {"itemgraph", "als"} <= results.keys():
        ours, theirs = (results[name]["fit"] + results[name]["lists"] for name in ("itemgraph", "als"))
        ratios.append(Ratio("`itemgraph`, fit and all lists", ours, "implicit's ALS 64", theirs))
    for name in ("auto", "sgcf"):
        if {name, "pyg-epoch"} <= results.keys():
            epoch = results["pyg-epoch"]["fit"]
            ratios.append(Ratio(f"`{name}`, fit", results[name]["fit"], "one epoch of PyG's LightGCN", epoch))
    return ratios


def _model_file(folder: Path, name: str, spec: str) -> Path:
    file = folder / f"{name}.kinrec"
    if not file.exists():
        kinrec.fit(load_npz(folder / "train.npz"), spec).save(file)
    return file


def _same_vectors(folder: Path) -> tuple[kinrec.Recommender, AlternatingLeastSquares, csr_matrix]:
    model = kinrec.load(_model_file(folder, "sgcf", "sgcf:dim=64"))
    if model.settings["dim"] != 64:
        model = kinrec.load(_model_file(folder, "sgcf-64", "sgcf:dim=64"))
    with threadpool_limits(1, "blas"):
        peer = AlternatingLeastSquares(factors=64)
    peer.user_factors, peer.item_factors = (np.array(model.scorer.vectors(side)) for side in ("user", "item"))
    seen = csr_matrix(model.data.liked)
    some = np.arange(min(_SINGLE_USERS, seen.shape[0]))
    ours = model.recommend(model.data.users.labels[some], k=K)["score"].to_numpy()
    np.testing.assert_allclose(ours, peer.recommend(some, seen[some], N=K)[1].ravel(), rtol=1e-4, atol=1e-4)
    return model, peer, seen


def _at_best(calls: list[Callable[[], object]]) -> float:
    """Time implicit with BLAS on one thread, as it asks for fitting, and on all. Return the faster."""
    with threadpool_limits(1, "blas"):
        alone = _median_seconds(calls)
    return min(alone, _median_seconds(calls))


def _median_seconds(calls: Iterable[Callable[[], object]]) -> float:
    seconds = []
    for call in calls:
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return median(seconds)
