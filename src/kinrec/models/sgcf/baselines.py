"""Two well-known models that are SGCF with parts switched off."""

from typing import Any, ClassVar

from kinrec.models.sgcf.model import SGCF


class BPR(SGCF):
    """Matrix factorisation with the BPR loss (Rendle et al., UAI 2009)."""

    name = "bpr"
    paper = None
    preset: ClassVar[dict[str, Any]] = {"layers": 0, "dim": 64, "loss": "bpr"}


class LightGCN(SGCF):
    """The mean of three rounds of plain propagation, with the BPR loss (He et al., SIGIR 2020)."""

    name = "lightgcn"
    paper = None
    preset: ClassVar[dict[str, Any]] = {"layers": 3, "dim": 64, "loss": "bpr"}
