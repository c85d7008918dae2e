import os
import subprocess
import sys

import polars as pl
import pytest
import torch

import kinrec

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

SPECS = ["sgcf", "sgcf:paper", "bpr", "lightgcn", "node2vec", "saglg", "saglg:paper"]
SPECS += ["herograph", "herograph:paper", "dgrec", "dgrec:paper"]


@pytest.mark.parametrize("spec", SPECS)
def test_a_model_fitted_on_a_gpu_is_as_good_and_loads_without_one(checkerboard, spec, tmp_path):
    friends = pl.DataFrame(
        [(f"u{n}", f"u{(n + 4) % 120}") for n in range(120)], ["user", "friend"], orient="row"
    )
    data = kinrec.read(checkerboard, friends=friends)

    def right(lists):
        return sum(item[0] == "abcd"[int(user[1:]) % 4] for user, item in lists["user", "item"].rows()) / 360

    generator = torch.cuda.get_rng_state()
    kinrec.fit(data, spec, device="cuda").save(tmp_path / "m.kinrec")
    assert torch.cuda.get_rng_state().equal(generator)
    command = [
        sys.executable,
        "-m",
        "kinrec",
        "recommend",
        "m.kinrec",
        "--all",
        "-k",
        "3",
        "-o",
        "lists.parquet",
    ]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, check=True)
    on_cpu = kinrec.fit(data, spec, device="cpu").recommend_all(k=3)
    assert right(pl.read_parquet(tmp_path / "lists.parquet")) > right(on_cpu) - 0.1
