"""Who takes part, with what settings, and which others the tuner may try."""

import math
from dataclasses import dataclass, field
from typing import Any

Settings = dict[str, Any]

_DENSE_ITEMS = 10_000
_LIGHTGCN = {"rate": 0.03, "l2": 1e-3, "batch": 32768, "layers": 2}
_LIGHTGCN_GRID = {
    "rate": [0.001, 0.003, 0.01, 0.03, 0.1],
    "l2": [1e-5, 1e-4, 1e-3, 3e-3, 1e-2],
    "batch": [2048, 8192, 32768, 131072],
    "layers": [1, 2, 3],
}
_NEIGHBOURS = [10, 20, 50, 100, 200, 500, 1000]
_RIDGE = [50, 100, 200, 350, 500, 1000, 2000]


@dataclass(frozen=True)
class System:
    library: str
    label: str
    function: str
    settings: Settings
    """Fixed, or where tuning starts."""
    grid: dict[str, list[Any]] = field(default_factory=dict)
    most_items: float = math.inf
    budgeted: bool = False

    @property
    def home(self) -> str:
        return f"with_{self.library.lower()}:{self.function}"


SYSTEMS = {
    "auto": System("kinrec", "auto", "model", {"spec": "auto"}),
    "itemgraph": System("kinrec", "itemgraph", "model", {"spec": "itemgraph"}),
    "sgcf": System("kinrec", "sgcf", "model", {"spec": "sgcf"}),
    "ease": System("kinrec", "ease", "model", {"spec": "ease"}, most_items=_DENSE_ITEMS),
    "als": System("implicit", "ALS 64", "als", {"factors": 64, "iterations": 15}),
    "als-tuned": System(
        "implicit",
        "ALS",
        "als",
        {"alpha": 16, "regularization": 30, "factors": 128, "iterations": 15},
        {
            "factors": [16, 32, 64, 128, 256],
            "alpha": [1, 2, 4, 8, 16, 32, 64, 128],
            "regularization": [0.1, 1, 3, 10, 20, 30, 60, 100, 200],
        },
    ),
    "bm25": System(
        "implicit",
        "BM25",
        "bm25",
        {"K": 100, "B": 0.75, "K1": 1.2},
        {"K": _NEIGHBOURS, "B": [0.25, 0.5, 0.75, 0.9, 1.0], "K1": [0.5, 1.2, 3, 10, 100]},
    ),
    "cosine": System("implicit", "cosine", "cosine", {"K": 100}, {"K": _NEIGHBOURS}),
    "pyg-epoch": System(
        "PyG", "LightGCN, 1 epoch", "lightgcn", {"rate": 0.001, "l2": 1e-4, "batch": 2048, "layers": 3}
    ),
    "pyg": System("PyG", "LightGCN", "lightgcn", _LIGHTGCN, _LIGHTGCN_GRID, budgeted=True),
    "cornac-bpr": System(
        "Cornac",
        "BPR",
        "bpr",
        {"lambda_reg": 0.003, "learning_rate": 0.05, "k": 64, "max_iter": 100},
        {
            "lambda_reg": [0.0001, 0.001, 0.003, 0.01, 0.02, 0.05],
            "learning_rate": [0.003, 0.01, 0.02, 0.05, 0.1],
            "k": [32, 64, 128],
            "max_iter": [100, 200],
        },
    ),
    "cornac-ease": System(
        "Cornac",
        "EASE",
        "ease",
        {"lamb": 500, "posB": False},
        {"lamb": _RIDGE, "posB": [False, True]},
        _DENSE_ITEMS,
    ),
    "recbole-lightgcn": System("RecBole", "LightGCN", "lightgcn", _LIGHTGCN, _LIGHTGCN_GRID, budgeted=True),
    "recbole-ease": System(
        "RecBole", "EASE", "ease", {"reg_weight": 350}, {"reg_weight": _RIDGE}, _DENSE_ITEMS
    ),
}
