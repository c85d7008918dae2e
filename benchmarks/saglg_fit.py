"""The whole `kinrec fit` command for both forms of SAGLG: its cost, and its quality beside EASE's."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import kinrec
from benchmarks.common import parser, part, run_kinrec, show
from kinrec.data.read import read_like
from kinrec.data.splits import Split
from kinrec.evaluation.top_n import TopN
from kinrec.scoring.factors import FactorScorer

EASE_PENALTY = 500
EASE_MOST_ITEMS = 5000


def ease(data: kinrec.Dataset) -> kinrec.Recommender:
    """EASE (Steck, WWW 2019), from its closed form."""
    gram = (data.liked.T @ data.liked).toarray()
    inverse = np.linalg.inv(gram + EASE_PENALTY * np.eye(data.n_items, dtype=np.float32))
    weights = np.eye(data.n_items, dtype=np.float32) - inverse / inverse.diagonal()
    return kinrec.Recommender(FactorScorer(data, data.liked.toarray(), weights.T), "ease", {}, 0)


def measure(folder: Path, specs: list[str]) -> Iterator[dict[str, object]]:
    data = kinrec.read(part(folder, "train"))
    judge = TopN(Split(data, read_like(part(folder, "test"), data), None, "given"), [10, 20], False)

    def row(name: str, model: kinrec.Recommender) -> dict[str, object]:
        quality = judge.score(model).rows.select("ndcg@10", "recall@20").mean().row(0, named=True)
        return {"data": folder.name, "model": name} | quality

    for spec in specs:
        with TemporaryDirectory() as scratch:
            file = Path(scratch, "model.kinrec")
            cost = run_kinrec("fit", part(folder, "train"), "--model", spec, "-o", file)
            yield row(spec, kinrec.load(file)) | cost._asdict()
    if data.n_items <= EASE_MOST_ITEMS:
        yield row("EASE", ease(data))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["ml-100k", "ml-1m"])
    arguments.add_argument("--models", nargs="+", default=["saglg:paper", "saglg"])
    given = arguments.parse_args()
    show(pl.DataFrame([row for name in given.sets for row in measure(given.folder / name, given.models)]))
