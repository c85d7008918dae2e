"""Time and memory on made-up logs, with ten events a user. Each step runs in a process of its own (Linux).

growth: ten times the users and events on one catalogue, against the limits of 12x time and 10x memory.
sizes:  read, fit and all lists at millions of events, with an item for every hundred, and quality.
stream: what `kinrec recommend --all` holds beyond the loaded model, as the users grow tenfold.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

import kinrec
from benchmarks.common import Cost, peak_gigabytes, run_kinrec, show
from benchmarks.made_up import Log, write_log
from kinrec.models.registry import MODELS, parse

Row = dict[str, Any]
Step = Callable[[], Callable[[], object]]
"""Gets ready off the clock, and returns the work to time."""

K, TIME_LIMIT, MEMORY_LIMIT = 20, 12, 10
UNTRAINED = {"popular", "trending", "markov", "itemgraph", "ease"}
"""Quick enough for the larger logs, and free of PyTorch."""
NEED_RICH_LOGS = {"dgrec", "herograph"}
LISTED_USERS = 50_000


def _read(log: Log) -> kinrec.Dataset:
    return kinrec.read(log.events, friends=log.friends)


def reading(log: Log) -> Callable[[], object]:
    return partial(_read, log)


def fitting(log: Log, spec: str) -> Callable[[], object]:
    return partial(kinrec.fit, _read(log), spec)


def evaluating(log: Log, spec: str) -> Callable[[], object]:
    return partial(kinrec.evaluate, _read(log), spec)


def updating(log: Log, file: Path) -> Callable[[], object]:
    return partial(kinrec.load(file).update, log.later)


def loading(file: Path) -> Callable[[], object]:
    return partial(kinrec.load, file)


def listing(file: Path) -> Callable[[], object]:
    def lists() -> int:
        return sum(map(len, model.stream_all(K, users=slice(LISTED_USERS))))

    model = kinrec.load(file)
    lists()  # What happens only once must not be scaled up with the users.
    return lists


def measured(step: Step, spec: str = "popular", save: Path | None = None) -> tuple[Cost, float]:
    """Return a step's cost, and the gigabytes that its process held after importing what `spec` needs."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measure_here, step, spec, save).result()


def _measure_here(step: Step, spec: str, save: Path | None) -> tuple[Cost, float]:
    for name in ("read", "fit", "evaluate"):
        getattr(kinrec, name)
    if parse(spec).name not in UNTRAINED:
        import_module("torch._dynamo")
    baseline, work = peak_gigabytes(), step()
    started = time.perf_counter()
    result: Any = work()
    cost = Cost(time.perf_counter() - started, peak_gigabytes())
    if save:
        result.save(save)
    return cost, baseline


def growth(given: argparse.Namespace, folder: Path) -> Iterator[Row]:
    def pair(events: int, rich: bool = False) -> list[Log]:
        return [_log(folder, size, given.items, rich) for size in (events, 10 * events)]

    def row(name: str, events: int, steps: list[tuple[Cost, float]]) -> Row:
        (small, baseline), (large, _) = steps
        slower, bigger = large.seconds / small.seconds, large.gigabytes / small.gigabytes
        return {
            "step": name,
            "events": f"{events:,} → {10 * events:,}",
            "seconds": f"{small.seconds:.3g} → {large.seconds:.3g}",
            "time ×": f"{slower:.1f}",
            "peak GB": f"{small.gigabytes:.2f} → {large.gigabytes:.2f}",
            "memory ×": f"{bigger:.1f}",
            "start-up GB": f"{baseline:.2f}",
            "above start-up ×": f"{(large.gigabytes - baseline) / max(small.gigabytes - baseline, 1e-3):.1f}",
            "within limits": "yes" if slower <= TIME_LIMIT and bigger <= MEMORY_LIMIT else "NO",
        }

    logs = pair(given.events)
    yield row("read", given.events, [measured(partial(reading, log)) for log in logs])
    evaluations = [measured(partial(evaluating, log, "itemgraph")) for log in logs]
    yield row("evaluate itemgraph", given.events, evaluations)
    for spec in given.models:
        name = parse(spec).name
        events = given.events if name in UNTRAINED else given.trained_events
        files = {log: log.events.with_name("model.kinrec") for log in pair(events, name in NEED_RICH_LOGS)}
        yield row(
            f"fit {spec}", events, [measured(partial(fitting, log, spec), spec, files[log]) for log in files]
        )
        yield row(f"update {spec}", events, [measured(partial(updating, *each)) for each in files.items()])


def sizes(given: argparse.Namespace, folder: Path) -> Iterator[Row]:
    for events in given.events:
        log, file = _log(folder, events, events // 100), folder / "model.kinrec"

        def row(name: str, cost: Cost, events: int = events) -> Row:
            return {
                "events": f"{events:,}",
                "step": name,
                "seconds": f"{cost.seconds:.1f}",
                "peak GB": f"{cost.gigabytes:.2f}",
            }

        yield row("read", measured(partial(reading, log))[0])
        for spec in dict.fromkeys(["popular", *given.models]):
            try:
                fit, _ = measured(partial(fitting, log, spec), spec, file)
            except (kinrec.KinrecError, BrokenProcessPool) as error:
                yield {"events": f"{events:,}", "step": f"fit {spec}", "note": f"failed: {error}"}
                continue
            users, found = _quality(file, log)
            yield row(f"fit {spec}", fit) | {f"held-out pairs in the top {K}": f"{found:.4f}"}
            lists, _ = measured(partial(listing, file))
            scaled = lists._replace(seconds=lists.seconds * max(1, users / LISTED_USERS))
            note = f"time scaled from {LISTED_USERS:,} users" if users > LISTED_USERS else ""
            yield row(f"all lists {spec}", scaled) | {"note": note}


def _quality(file: Path, log: Log) -> tuple[int, float]:
    """Return the model's users, and the share of the tested users' new pairs that their lists hold."""
    model, pair = kinrec.load(file), ["user", "item"]
    test = pl.read_parquet(log.test, columns=pair).unique()
    seen = pl.scan_parquet(log.events).filter(pl.col("user") <= test["user"].max()).collect()
    test = test.join(seen, on=pair, how="anti")
    lists = model.recommend(test["user"].unique(), k=K)
    return model.data.n_users, len(test.join(lists, on=pair)) / len(test)


def stream(given: argparse.Namespace, folder: Path) -> Iterator[Row]:
    file = folder / "model.kinrec"
    for events in (given.events, 10 * given.events):
        log = _log(folder, events, given.items)
        for spec in given.models:
            measured(partial(fitting, log, spec), spec, file)
            loaded, _ = measured(partial(loading, file))
            lists = run_kinrec("recommend", file, "--all", "-k", K, "-o", folder / "lists.parquet")
            yield {
                "model": spec,
                "events": f"{events:,}",
                "loading GB": loaded.gigabytes,
                "recommend --all GB": lists.gigabytes,
                "above loading GB": lists.gigabytes - loaded.gigabytes,
                "seconds": f"{lists.seconds:.1f}",
            }


@cache
def _log(folder: Path, events: int, items: int, rich: bool = False) -> Log:
    return write_log(folder / f"{events}-{items}-{rich}", events, items, rich)


def arguments() -> argparse.Namespace:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = options.add_subparsers(required=True)

    def part(run: Callable[..., Iterator[Row]], models: list[str]) -> Callable[..., object]:
        own = parts.add_parser(run.__name__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
        own.set_defaults(run=run)
        own.add_argument("--models", nargs="+", default=models, help="specs")
        return partial(own.add_argument, type=int)

    add = part(growth, list(MODELS))
    add("--events", default=300_000, help="in the smaller log")
    add("--trained-events", default=10_000, help="in the smaller log, for auto and the trained models")
    add("--items", default=2000, help="in the catalogue")
    add = part(sizes, ["itemgraph"])
    add("--events", nargs="+", default=[1_000_000, 10_000_000, 50_000_000], help="in each log")
    add = part(stream, ["itemgraph"])
    add("--events", default=500_000, help="in the smaller log")
    add("--items", default=2000, help="in the catalogue")
    return options.parse_args()


if __name__ == "__main__":
    given, rows = arguments(), []
    with TemporaryDirectory() as scratch:
        for row in given.run(given, Path(scratch)):
            print(*row.values(), sep=" | ", file=sys.stderr)
            rows.append(row)
    show(pl.DataFrame(rows).fill_null(""))
