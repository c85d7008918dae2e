"""What the benchmarks share: finding the data, timing a command, and printing a table."""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import polars as pl

# A process inherits its parent's peak memory, so a small one stands between the benchmark and the command.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "folder", type=Path, help="holds a folder a data set, each with train.* and test.*"
    )
    return arguments


def part(folder: Path, name: str) -> Path:
    """Return the file `train` or `test` of a data set, whatever its format."""
    for path in folder.glob(f"{name}.*"):
        return path
    raise SystemExit(f"{folder} has no file {name}.*")


def run_kinrec(*arguments: object) -> Cost:
    """Run a kinrec command in a process of its own. Return its wall time and peak memory (Linux)."""
    command = [sys.executable, "-c", _METER, sys.executable, "-m", "kinrec", *map(str, arguments)]
    seconds, kibibytes = subprocess.check_output(command).split()[-2:]
    return Cost(float(seconds), int(kibibytes) * 1024 / 1e9)


def show(table: pl.DataFrame) -> None:
    """Print a Markdown table."""
    style = {
        "tbl_formatting": "MARKDOWN",
        "tbl_hide_column_data_types": True,
        "tbl_hide_dataframe_shape": True,
    }
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_width_chars=300, fmt_str_lengths=80, float_precision=4, **style
    ):
        print(table, flush=True)
