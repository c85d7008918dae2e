"""The SAGLG paper's experiment: five folds of MovieLens, with its baselines and ablations."""

from pathlib import Path

import polars as pl

import kinrec
from benchmarks.common import parser, part, show

BASELINES = {"popularity": "popular", "node2vec": "node2vec", "BPR": "bpr"}
PAPER_FORMS = {
    "SAGLG-g": "saglg:paper,group_dim=64",
    "SAGLG-a": "saglg:paper,group_dim=0,start=random",
    "SAGLG-no": "saglg:paper,start=random",
    "SAGLG": "saglg:paper",
}
METRICS = {"precision": "P", "hit": "HR", "map": "MAP", "ndcg": "NDCG"}
CURVE = [1, 2, 3, 5, 10, 15, 20]


def by_fold(data: kinrec.Dataset, name: str, spec: str) -> pl.DataFrame:
    """Return a row for each fold, metric and n. The seed is fixed, so all models meet the same folds."""
    users = kinrec.evaluate(data, spec, split="folds", k=CURVE).per_user.filter(model=spec)
    return pl.concat(
        users.group_by("fold", maintain_order=True)
        .agg(value=pl.col(f"{metric}@{n}").mean())
        .with_columns(model=pl.lit(name), metric=pl.lit(short), n=n)
        for metric, short in METRICS.items()
        for n in CURVE
    )


def report(folds: pl.DataFrame) -> None:
    means = folds.group_by("model", "metric", "n", maintain_order=True).agg(pl.col("value").mean())
    headline = means.filter(pl.col("n").is_in([5, 10])).with_columns(at=pl.format("{}@{}", "metric", "n"))
    show(headline.pivot("at", index="model", values="value"))
    print("\nNDCG@10 less that of SAGLG, fold by fold")
    ndcg = folds.filter(metric="NDCG", n=10)
    gaps = ndcg.join(ndcg.filter(model="SAGLG"), on="fold", maintain_order="left").select(
        "model", gap=pl.col("value") - pl.col("value_right")
    )
    gap = pl.col("gap")
    show(gaps.group_by("model", maintain_order=True).agg(mean=gap.mean(), least=gap.min(), most=gap.max()))
    for metric in METRICS.values():
        print(f"\n{metric} over n")
        show(means.filter(metric=metric).pivot("n", index="model", values="value"))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["ml-100k", "ml-1m"])
    arguments.add_argument("--settings", default="", help="for the paper's four forms, such as steps=100")
    arguments.add_argument("--csv", type=Path, help="a folder for every figure, by fold")
    given = arguments.parse_args()
    forms = {name: f"{spec},{given.settings}" for name, spec in PAPER_FORMS.items()}
    if given.csv:
        given.csv.mkdir(parents=True, exist_ok=True)
    for name in given.sets:
        data = kinrec.read([part(given.folder / name, half) for half in ("train", "test")])
        folds = pl.DataFrame()
        for model in (BASELINES | forms | {"ours": "saglg"}).items():
            folds = pl.concat([folds, by_fold(data, *model)])
            if given.csv:  # after each model, so that an interrupted run keeps what it has
                folds.write_csv(given.csv / f"{name}.csv")
        print(f"\n{name}: means over five folds")
        report(folds)


if __name__ == "__main__":
    main()
