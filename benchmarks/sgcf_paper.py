"""The SGCF paper's experiment: partition against random start, depth 1 to 6, with and without W."""

from itertools import product

import polars as pl

import kinrec
from benchmarks.common import parser, part, show

BASELINES = ["popular", "bpr", "lightgcn", "sgcf"]
STARTS, TRANSFORMS = ("partition", "random"), (True, False)

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", nargs="+", default=["ml-100k", "gowalla"])
    options.add_argument("--seeds", type=int, default=1)
    options.add_argument("--depths", type=int, nargs="+", default=range(1, 7))
    arguments = options.parse_args()
    variants = pl.DataFrame(
        {
            "model": f"sgcf:paper,start={start},transform={transform},layers={depth}",
            "start": start,
            "W": transform,
            "depth": depth,
        }
        for start, transform, depth in product(STARTS, TRANSFORMS, arguments.depths)
    )
    for name in arguments.data:
        data, test = (
            kinrec.read(part(arguments.folder / name, "train")),
            part(arguments.folder / name, "test"),
        )
        runs = pl.concat(
            kinrec.evaluate(data, [*BASELINES, *variants["model"]], test=test, k=20, seed=seed).table
            for seed in range(arguments.seeds)
        )
        means = runs.group_by("model", maintain_order=True).agg(pl.mean("recall@20", "ndcg@20"))
        print(f"\n{name}: means over {arguments.seeds} seed(s)")
        show(means.filter(pl.col("model").is_in(BASELINES)))
        for metric in ("recall@20", "ndcg@20"):
            print(f"\n{metric} by depth")
            grid = variants.join(means, on="model", maintain_order="left")
            show(grid.pivot("depth", index=["start", "W"], values=metric))
