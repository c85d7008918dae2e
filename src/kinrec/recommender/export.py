"""Vectors for a vector database."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from kinrec.data.output import write
from kinrec.files import check_writable, make_folder, replacing

METRIC = "inner_product"
FILES = ("users.parquet", "items.parquet", "vectors.json")


def export(folder: Path, users: pl.DataFrame, items: pl.DataFrame, spec: str) -> dict[str, Any]:
    """Write the two tables, then the note that says how to search them. Return that note."""
    make_folder(folder)
    users_file, items_file, about_file = paths = [folder / name for name in FILES]
    for path in paths:
        check_writable(path)
    write([users], users_file)
    write([items], items_file)
    dimensions = len(items["vector"][0])
    about = {
        "metric": METRIC,
        "dimensions": dimensions,
        "users": len(users),
        "items": len(items),
        "model": spec,
    }
    with replacing(about_file) as file:
        file.write(json.dumps(about, indent=2).encode() + b"\n")
    return about
