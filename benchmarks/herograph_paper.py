"""The HeroGRAPH paper's experiment: BPR a domain, BPR pooled, max pooling, and 1 to 3 rounds of attention."""

import polars as pl

import kinrec
from benchmarks.common import parser, part, show

BPR = "bpr:dim=8"
VARIANTS = {
    "max pooling": "pooling=max",
    "attention, 1 round": "rounds=1",
    "attention, 2 rounds": "rounds=2",
    "attention, 3 rounds": "rounds=3",
}


def figures(name: str, train: kinrec.Dataset, test: kinrec.Dataset, spec: str, seed: int) -> pl.DataFrame:
    """Return a row a domain."""
    report = kinrec.evaluate(train, spec, test=test, k=20, known_items=True, seed=seed)
    rare = report.slices.filter(model=spec, slice="rare-items").select(
        "domain", pl.col("auc").alias("rare-item auc")
    )
    return (
        report.table.filter(model=spec).join(rare, on="domain", how="left").with_columns(model=pl.lit(name))
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", default="amazon")
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--steps", default="auto", help="a shorter schedule for HeroGRAPH")
    arguments = options.parse_args()
    train, test = (kinrec.read(part(arguments.folder / arguments.data, name)) for name in ("train", "test"))
    runs = []
    for seed in range(arguments.seeds):
        for domain in train.domains:
            here = pl.col("domain") == domain
            for name, spec in ("BPR a domain", BPR), ("BPR a domain, 600 steps", f"{BPR},steps=600"):
                runs.append(figures(name, train.take(here), test.take(here), spec, seed))
        runs.append(figures("BPR pooled", train, test, BPR, seed))
        for name, setting in VARIANTS.items():
            runs.append(
                figures(name, train, test, f"herograph:paper,{setting},steps={arguments.steps}", seed)
            )
    by_model = pl.concat(runs).group_by("model", "domain", maintain_order=True)
    for metric in ("auc", "rare-item auc", "recall@20"):
        print(f"\n{metric}: the mean and the standard deviation over {arguments.seeds} seed(s)")
        spread = by_model.agg(mean=pl.mean(metric), sd=pl.std(metric))
        show(spread.pivot("domain", index="model", values=["mean", "sd"]))
