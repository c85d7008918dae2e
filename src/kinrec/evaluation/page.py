"""A report as HTML: a whole page, or a few lines for a notebook."""

import re
from itertools import cycle
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kinrec.data.output import printable
from kinrec.data.words import counted
from kinrec.evaluation.lists import describe_counts
from kinrec.evaluation.slices import DOMAIN_PREFIX, LABELS
from kinrec.evaluation.verdict import p_text, seconds_text
from kinrec.models.registry import spec_text

if TYPE_CHECKING:
    from kinrec.evaluation.report import Report

_COLOURS = "#2f6fdb", "#d9620f", "#1a936f", "#b54cb0", "#b58a00", "#d23f57", "#1593b0", "#7a5bd6", "#6f8f1d"
_BASELINE_COLOUR = "#7d8590"
_MOST_TRAININGS = 3


def page(report: "Report") -> str:
    context = _context(report)
    return _render("report.html", context | _charts(report, context["colours"]) | _parts(report))


def notebook_view(report: "Report") -> str:
    return _render("notebook.html", _context(report))


def _render(template: str, context: dict[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader("kinrec.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "p": p_text,
        "seconds": seconds_text,
        "counts": describe_counts,
        "breakable": _breakable,
    }
    return environment.get_template(template).render(context, spec_text=spec_text)


def _shown(value: Any) -> Any:
    """Spell out the control characters in the user's text. Markup is ours."""
    return printable(value) if type(value) is str else value


def _breakable(spec: str) -> Markup:
    """Let a long spec wrap between its settings."""
    return Markup("<wbr>").join(re.split("(?<=[:,])", printable(spec)))


def _context(report: "Report") -> dict[str, Any]:
    """Models are numbered and coloured by their place, the best first."""
    metric = report.protocol["metric"]
    ranked = sorted(report.overall, key=lambda result: -result["metrics"][metric])
    names, palette = [result["model"] for result in ranked], cycle(_COLOURS)
    return {
        "report": report,
        "metric": metric,
        "k": report.deciding_k,
        "ranked": ranked,
        "names": names,
        "colours": {name: _BASELINE_COLOUR if name == report.baseline else next(palette) for name in names},
        "scale": max((r["intervals"][metric] or [r["metrics"][metric]])[-1] for r in ranked) or 1,
    }


def _charts(report: "Report", colours: dict[str, str]) -> dict[str, Any]:
    from kinrec.evaluation import charts

    metric, exhibits = report.protocol["metric"], report.exhibits
    badges = {name: charts.Badge(number, colour) for number, (name, colour) in enumerate(colours.items(), 1)}
    results = sorted(report.overall, key=lambda result: badges[result["model"]])

    def points(figures: list[dict[str, Any]]) -> list[charts.Point]:
        return [
            charts.Point(badge, own["metrics"][metric], own["intervals"][metric])
            for badge, own in zip(badges.values(), figures, strict=True)
        ]

    slices = {
        f"{label} ({counted(results[0]['slices'][name]['targets'], 'target')})": points(
            [r["slices"][name] for r in results]
        )
        for name, label in LABELS.items()
        if name in results[0]["slices"]
    }
    halves = [list(slices)[: (len(slices) + 1) // 2], list(slices)[(len(slices) + 1) // 2 :]]
    curves = {name: exhibits.curves[name].to_dict(as_series=False) for name in badges}
    return {
        "against_k": [
            charts.against_k([(badges[name], own["k"], own[y]) for name, own in curves.items()], f"{y}@k")
            for y in ("recall", "ndcg")
        ],
        "against_time": charts.against_time(
            list(zip((result["fit_seconds"] for result in results), points(results), strict=True)), metric
        ),
        "by_slice": charts.by_slice(
            [{label: slices[label] for label in half} for half in halves if half], metric
        ),
        "learning": [
            (name, training, charts.learning(training, badge, f"Learning curve {badge.number}.{number}"))
            for name, badge in badges.items()
            for number, training in enumerate(exhibits.trainings[name][-_MOST_TRAININGS:], 1)
        ],
    }


def _parts(report: "Report") -> dict[str, Any]:
    """Return the figures of each model in each slice and in each domain."""
    slices: dict[str, dict[str, Any]] = {}
    domains: dict[str, dict[str, Any]] = {}
    for result in report.overall:
        for name in [*LABELS, *result["slices"]]:
            if name in result["slices"]:
                table, label = (
                    (slices, LABELS[name]) if name in LABELS else (domains, name.removeprefix(DOMAIN_PREFIX))
                )
                table.setdefault(label, {})[result["model"]] = result["slices"][name]
    for result in report.results:
        if result["domain"] is not None:
            domains.setdefault(result["domain"], {})[result["model"]] = result
    return {"slices": slices, "domains": domains}
