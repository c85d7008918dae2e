"""Lists for everyone are the same by every route."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

import kinrec
from kinrec.data.shop import make_shop
from kinrec.learn.ranking import DeviceTop
from kinrec.recommender import bulk
from kinrec.scoring import tiled
from kinrec.scoring.blend import BlendScorer
from kinrec.scoring.factors import FactorScorer
from kinrec.scoring.scorer import Query
from kinrec.scoring.social import SocialScorer

FILTERS = [{}, {"exclude": "none"}, {"domain": "kitchen", "deny": ["pro-whisk"]}, {"allow": []}]


@pytest.fixture(scope="module")
def models():
    shop = make_shop(80)
    # Those who like nothing get their friends' list, or the popular one.
    events = shop.events.with_columns(rating=1 - pl.col("user").str.ends_with("3").cast(int))
    catalog = shop.catalog.with_columns(available=pl.col("style") != "Travel")
    data = kinrec.read(events, friends=shop.friends, catalog=catalog)
    specs = ["popular", "itemgraph:decay=0.5", "sgcf:steps=9", "bpr:steps=9"]
    fitted = {spec: kinrec.fit(data, spec) for spec in specs}
    parts = [*(model.scorer for model in fitted.values()), SocialScorer(data)]
    scales, weights = ["count", "share", "logit", "logit", "share"], {"lists": [-0.1, 0.6, 0.3, 0.2, 0.1]}
    blend = BlendScorer(data, parts, [*specs, "friends"], scales, weights, {})
    return [fitted[specs[1]], fitted[specs[2]], kinrec.Recommender(blend, "auto", {}, 0), fitted["popular"]]


@pytest.fixture(params=["tiled", "pytorch", "cuda"])
def device(request, monkeypatch):
    monkeypatch.setattr(bulk, "_WORTH_COMPILED_CODE", 0)
    monkeypatch.setattr(bulk, "_GPU_SCORES", 10_000)
    monkeypatch.setattr(tiled, "ROWS", 16)
    if request.param == "pytorch":
        monkeypatch.setattr(bulk, "_gpu", DeviceTop)
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return "cuda" if request.param == "cuda" else "cpu"


@pytest.mark.parametrize("filters", FILTERS)
def test_lists_from_terms_are_those_of_recommend(models, device, filters):
    for model in models:
        assert model.scorer.terms(Query(np.array([0]))) is not None
        expected = model.recommend(model.data.users.labels, k=5, **filters)
        assert_frame_equal(model.recommend_all(k=5, device=device, **filters), expected, abs_tol=1e-5)
    assert set(models[0].recommend_all()["source"]) >= {"model", "friends"}


def test_a_subclass_with_scores_of_its_own_is_ranked_by_them(models, device):
    @dataclass(frozen=True, eq=False)
    class Contrary(FactorScorer):
        kind = "contrary"

        def scores(self, query):
            return -super().scores(query)

    own = models[1].scorer
    model = kinrec.Recommender(Contrary(own.data, own.user_vectors, own.item_vectors), "contrary", {}, 0)
    assert_frame_equal(model.recommend_all(device=device), model.recommend(model.data.users.labels))


def test_a_device_that_is_not_there_is_named(models):
    with pytest.raises(kinrec.KinrecError, match="Unknown device 'gpu'"):
        models[0].recommend_all(device="gpu")
    with pytest.raises(kinrec.KinrecError, match="no GPU for the device 'cuda:99'"):
        models[0].recommend_all(device="cuda:99")


def test_a_small_job_loads_neither_numba_nor_pytorch(models, tmp_path):
    models[2].save(tmp_path / "m.kinrec")
    code = "import sys, kinrec; kinrec.load('m.kinrec').recommend_all()"
    code += "; print({'numba', 'torch'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "set()\n"
