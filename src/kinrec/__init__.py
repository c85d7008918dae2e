"""kinrec turns a table of who-did-what into ranked recommendations."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from kinrec.errors import KinrecError as KinrecError
from kinrec.models.registry import MODELS

if TYPE_CHECKING:
    from kinrec.data.dataset import Dataset as Dataset
    from kinrec.data.read import read as read
    from kinrec.evaluation.evaluate import evaluate as evaluate
    from kinrec.evaluation.handout import split as split
    from kinrec.evaluation.report import Report as Report
    from kinrec.models.base import Model as Model
    from kinrec.models.dgrec.model import DGRec as DGRec
    from kinrec.models.ease import EASE as EASE
    from kinrec.models.herograph.model import HeroGRAPH as HeroGRAPH
    from kinrec.models.itemgraph import ItemGraph as ItemGraph
    from kinrec.models.saglg.model import SAGLG as SAGLG
    from kinrec.models.sgcf.model import SGCF as SGCF
    from kinrec.recommender.fit import fit as fit
    from kinrec.recommender.recommender import Recommender as Recommender
    from kinrec.recommender.recommender import load as load
    from kinrec.selection.auto import Auto as Auto
    from kinrec.selection.tune import tune as tune

# Names load on first use, so that `kinrec --help` pays for neither Polars nor PyTorch.
_HOMES = {
    home.partition(":")[2]: home
    for home in [
        "kinrec.data.dataset:Dataset",
        "kinrec.data.read:read",
        "kinrec.evaluation.evaluate:evaluate",
        "kinrec.evaluation.report:Report",
        "kinrec.models.base:Model",
        "kinrec.recommender.fit:fit",
        "kinrec.recommender.recommender:Recommender",
        "kinrec.recommender.recommender:load",
        "kinrec.evaluation.handout:split",
        "kinrec.selection.tune:tune",
        *MODELS.values(),
    ]
}
__all__ = ["KinrecError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kinrec' has no attribute '{name}'")
    return resolve_name(_HOMES[name])


def __dir__() -> list[str]:
    return __all__
