"""The whole commands `kinrec fit` and `kinrec recommend --all` on real data: their cost, and the quality."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.common import parser, part, quality, run_kinrec, show


def measure(folder: Path, spec: str) -> dict[str, object]:
    train, test = part(folder, "train"), part(folder, "test")
    with TemporaryDirectory() as scratch:
        model, lists = Path(scratch, "model.kinrec"), Path(scratch, "lists.parquet")
        fit = run_kinrec("fit", train, "--model", spec, "-o", model)
        listing = run_kinrec("recommend", model, "--all", "-k", 20, "-o", lists)
        costs = {"fit s": fit.seconds, "fit GB": fit.gigabytes, "all lists s": listing.seconds}
        return {"data": folder.name, "model": spec} | quality(train, test, lists) | costs


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=["gowalla", "ml-1m", "ml-100k"])
    options.add_argument("--models", nargs="+", default=["auto"])
    given = options.parse_args()
    show(pl.DataFrame([measure(given.folder / name, spec) for name in given.sets for spec in given.models]))
