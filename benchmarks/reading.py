"""Time reading a CSV with text ids: kinrec, bare Polars with id encoding, and RecBole.

The rows are made up and written to FOLDER on the first run. Each reader runs in a process of its own, and
is timed after its imports. RecBole needs an environment of its own; give its interpreter with --recbole.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import show

_TIMED = """
import resource, time
{}
started = time.perf_counter()
{}
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
"""
_READERS = {
    "polars, Categorical": (
        "import polars as pl",
        "pl.read_csv('{name}.csv').with_columns("
        "pl.col(c).cast(pl.Categorical(pl.Categories(c))).to_physical() for c in ('user', 'item'))",
    ),
    "polars, Ids.encode": (
        "import polars as pl; from kinrec.data.ids import Ids",
        "table = pl.read_csv('{name}.csv'); [Ids.encode(table[c]) for c in ('user', 'item')]",
    ),
    "kinrec": ("from kinrec import read", "read('{name}.csv')"),
}
_RECBOLE = (
    "from recbole.config import Config; from recbole.data import create_dataset\n"
    "config = Config('BPR', '{name}', config_dict=dict(data_path='.', field_separator=',', load_col=None))",
    "create_dataset(config)",
)


def make(folder: Path, rows: int, users: int) -> None:
    """Write the same events three ways: with dates in order, with dates shuffled, and with epoch times."""
    random = np.random.default_rng(0)
    events = pl.DataFrame(
        {
            "user": random.integers(users, size=rows),
            "item": (random.random(rows) ** 3 * (users // 10)).astype(int),
            "rating": random.integers(1, 6, rows),
            "time": random.integers(1_600_000_000, 1_700_000_000, rows),
        }
    ).with_columns(user=pl.format("user_{}", "user"), item=pl.format("SKU-{}", "item"))
    dated = events.with_columns(pl.from_epoch("time").dt.strftime("%F %T"))
    dated.sort("time").write_csv(folder / "dates-in-order.csv")
    dated.write_csv(folder / "dates-shuffled.csv")
    events.write_csv(folder / "epoch-shuffled.csv")
    # RecBole reads no dates, and wants types in the header.
    (folder / "epoch-shuffled").mkdir(exist_ok=True)
    events.columns = ["user_id:token", "item_id:token", "rating:float", "timestamp:float"]
    events.write_csv(folder / "epoch-shuffled" / "epoch-shuffled.inter")


def measure(python: str, reader: tuple[str, str], folder: Path, name: str, runs: int) -> list[float]:
    """Return the seconds and the peak gigabytes of the fastest run."""
    script = _TIMED.format(*reader).replace("{name}", name)
    outputs = [subprocess.check_output([python, "-c", script], cwd=folder, text=True) for _ in range(runs)]
    return min([float(figure) for figure in output.split()[-2:]] for output in outputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--users", type=int, default=1_000_000, help="there are a tenth as many items")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--recbole", metavar="PYTHON")
    given = parser.parse_args()
    folder = given.folder / f"reading-{given.rows}-{given.users}"
    if not folder.exists():
        folder.mkdir(parents=True)
        make(folder, given.rows, given.users)
    results = [
        (name, reader, *measure(sys.executable, script, folder, name, given.runs))
        for name in ("dates-in-order", "dates-shuffled", "epoch-shuffled")
        for reader, script in _READERS.items()
    ]
    if given.recbole:
        results.append(
            ("epoch-shuffled", "recbole", *measure(given.recbole, _RECBOLE, folder, "epoch-shuffled", 1))
        )
    show(pl.DataFrame(results, ["file", "reader", "seconds", "peak GB"], orient="row"))


if __name__ == "__main__":
    main()
