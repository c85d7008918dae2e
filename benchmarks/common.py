"""What the benchmarks share: finding the data, timing a command, judging lists, and printing a table."""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

import kinrec

METRICS = ["recall@20", "ndcg@20", "ndcg@10"]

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


def peak_gigabytes() -> float:
    """This process's peak memory (Linux). Unlike `ru_maxrss`, it is not inherited from the parent."""
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e9


def quality(train: Any, test: Any, lists: Any) -> dict[str, float]:
    """Return the `METRICS` of any system's lists."""
    report = kinrec.evaluate(train, [], test=test, k=[10, 20], lists={"system": lists})
    return report.table.filter(model="system").select(METRICS).row(0, named=True)


def show(table: pl.DataFrame) -> None:
    print(markdown(table), flush=True)


def markdown(table: pl.DataFrame) -> str:
    style = {
        "tbl_formatting": "MARKDOWN",
        "tbl_hide_column_data_types": True,
        "tbl_hide_dataframe_shape": True,
    }
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_width_chars=500, fmt_str_lengths=200, float_precision=4, **style
    ):
        return str(table)
