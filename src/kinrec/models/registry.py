"""Finds models and scorers by name, importing only the one that is asked for."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from kinrec.errors import KinrecError, unknown

if TYPE_CHECKING:
    from kinrec.models.base import Model

DEFAULT_MODEL = "auto"

MODELS = {
    "auto": "kinrec.selection.auto:Auto",
    "sgcf": "kinrec.models.sgcf.model:SGCF",
    "saglg": "kinrec.models.saglg.model:SAGLG",
    "dgrec": "kinrec.models.dgrec.model:DGRec",
    "herograph": "kinrec.models.herograph.model:HeroGRAPH",
    "itemgraph": "kinrec.models.itemgraph:ItemGraph",
    "popular": "kinrec.models.popular:Popular",
    "trending": "kinrec.models.popular:Trending",
    "bpr": "kinrec.models.sgcf.baselines:BPR",
    "lightgcn": "kinrec.models.sgcf.baselines:LightGCN",
    "ease": "kinrec.models.ease:EASE",
    "node2vec": "kinrec.models.node2vec:Node2Vec",
    "markov": "kinrec.models.markov:Markov",
}

SCORERS = {
    "blend": "kinrec.scoring.blend:BlendScorer",
    "item-graph": "kinrec.scoring.item_graph:ItemGraphScorer",
    "ease": "kinrec.scoring.ease:EaseScorer",
    "social": "kinrec.scoring.social:SocialScorer",
    "factors": "kinrec.scoring.factors:FactorScorer",
    "domain-factors": "kinrec.scoring.domain_factors:DomainFactorScorer",
    "fixed": "kinrec.scoring.fixed:FixedScorer",
    "groups": "kinrec.scoring.groups:GroupScorer",
    "transitions": "kinrec.scoring.transitions:TransitionScorer",
    "dgrec": "kinrec.models.dgrec.scorer:DGRecScorer",
}


def spec_text(name: str, settings: dict[str, Any]) -> str:
    """Write settings as the text that `parse` reads."""
    listed = ",".join(f"{key}={_value_text(value)}" for key, value in settings.items())
    return f"{name}:{listed}" if listed else name


def _value_text(value: object) -> str:
    return "auto" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def parse(spec: "str | Model") -> "Model":
    """Turn spec text such as `sgcf:paper,layers=3` into settings."""
    from kinrec.models.base import Model

    if isinstance(spec, Model):
        return spec
    if not isinstance(spec, str):
        raise KinrecError(
            f"A model is a spec such as 'sgcf' or settings such as kinrec.SGCF(), not {spec!r}."
        )
    name, _, listed = (part.strip() for part in spec.partition(":"))
    if name.lower() not in MODELS:
        raise unknown("model", name, MODELS)
    model: type[Model] = resolve_name(MODELS[name.lower()])
    entries = [entry.strip() for entry in listed.split(",") if entry.strip()]
    if "paper" in entries and model.paper is None:
        raise KinrecError(f"'{name}' has no paper settings. Use '{name}' alone.")
    settings = dict(model.paper or {}) if "paper" in entries else {}
    for entry in entries:
        setting, equals, value = (part.strip() for part in entry.partition("="))
        if equals:
            settings[setting.replace("-", "_")] = None if value == "auto" else value
        elif entry != "paper":
            raise KinrecError(f"In '{spec}', '{entry}' is neither 'paper' nor SETTING=VALUE.")
    return model(**settings)
