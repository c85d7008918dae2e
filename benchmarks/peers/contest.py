"""One training matrix and one judge, the same for every system."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import save_npz

import kinrec
from benchmarks.common import quality
from benchmarks.peers.systems import SYSTEMS, Settings

_LARGE = 500_000
"""Pairs from which a set gets the longer budget."""


@dataclass
class Contest:
    train: kinrec.Dataset
    test: Any
    folder: Path
    recbole: str | None
    budgets: tuple[float, float]
    """Processor seconds for a slow trainer, on a small set and on a large one."""
    stride: int = 1
    """Every so-manyth user gets a list."""

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        save_npz(self.folder / "train.npz", self.train.liked, compressed=False)

    def admits(self, name: str) -> bool:
        system = SYSTEMS[name]
        return self.train.n_items <= system.most_items and bool(self.recbole or system.library != "RecBole")

    def run(self, name: str, settings: Settings) -> dict[str, Any]:
        """Return a system's seconds and quality, from a process of its own."""
        system, stem = SYSTEMS[name], self.folder / name
        budget = {"budget": self.budgets[self.train.liked.nnz >= _LARGE]} if system.budgeted else {}
        python = self.recbole if system.library == "RecBole" else sys.executable
        job = [system.home, self.folder / "train.npz", stem, self.stride, settings | budget]
        command = [python, "-W", "ignore", "-m", "benchmarks.peers.worker"]
        printed = subprocess.check_output(command, input=json.dumps(job, default=str), text=True)
        facts = json.loads(printed.splitlines()[-1])
        return facts | budget | self._quality(**np.load(stem.with_suffix(".npz")))

    def _quality(self, users: np.ndarray, items: np.ndarray) -> dict[str, float]:
        rows, places = np.nonzero(items >= 0)
        lists = pl.DataFrame(
            {
                "user": self.train.users.labels.gather(users[rows]),
                "item": self.train.items.labels.gather(items[rows, places]),
                "rank": places + 1,
            }
        )
        return quality(self.train, self.test, lists)
