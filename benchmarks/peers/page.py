"""The results as Markdown tables, and as a chart of quality against time."""

from pathlib import Path
from typing import Any

import polars as pl
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from benchmarks.common import METRICS, markdown
from benchmarks.peers.ratios import RATIOS, Ratio, of_fits
from benchmarks.peers.systems import SYSTEMS

Results = dict[str, dict[str, Any]]
"""By data set, then by the name of a system or a ratio."""

_COLOURS = {
    "kinrec": "#d55e00",
    "implicit": "#0072b2",
    "PyG": "#009e73",
    "Cornac": "#cc79a7",
    "RecBole": "#555",
}
_CHARTED = "ndcg@20"
_LABEL_GAP = 0.065


def tables(results: Results) -> str:
    sections = []
    for data, own in results.items():
        systems = [_system_row(name, result) for name, result in _ranked(own)]
        ratios = [Ratio(*ratio) for name in RATIOS for ratio in own.get(name, [])] + of_fits(own)
        sections.append(f"## {data}")
        sections += [
            markdown(pl.DataFrame(rows)) for rows in (systems, list(map(_ratio_row, ratios))) if rows
        ]
    return "\n\n".join(sections) + "\n"


def chart(results: Results, file: Path) -> None:
    panels = {data: _ranked(own) for data, own in results.items() if _ranked(own)}
    if not panels:
        return
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "peers", "font.size": 9}):
        figure = Figure((5.2 * len(panels), 4), layout="constrained")
        for axes, (data, ranked) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
        ):
            _panel(axes, ranked)
            axes.set_title(data)
        hollow = Line2D([], [], marker="o", linestyle="", color="black", markerfacecolor="white")
        figure.legend([hollow], ["stopped early, not converged"], loc="outside lower center", frameon=False)
        figure.savefig(file, metadata={"Date": None})


def _panel(axes: Any, ranked: list[tuple[str, Any]]) -> None:
    """Points are numbered by quality, and named in a column on the right."""
    for place, (name, result) in enumerate(ranked, 1):
        system, point = SYSTEMS[name], (result["fit"] + result["lists"], result[_CHARTED])
        colour = _COLOURS[system.library]
        face, ink = ("white", colour) if "epochs" in result else (colour, "white")
        axes.plot(*point, "o", color=colour, markerfacecolor=face, markersize=12, zorder=100 - place)
        axes.text(*point, place, color=ink, size=7, ha="center", va="center_baseline", zorder=100 - place)
        label = f"{place}  {system.library} {system.label}"
        axes.text(1.03, 1.02 - _LABEL_GAP * place, label, color=colour, transform=axes.transAxes)
    axes.set(xscale="log", xlabel="Seconds to fit and list for all users", ylabel="NDCG@20")
    axes.margins(0.08)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)


def _ranked(own: dict[str, Any]) -> list[tuple[str, Any]]:
    return sorted(((name, own[name]) for name in SYSTEMS if name in own), key=lambda each: -each[1][_CHARTED])


def _system_row(name: str, result: dict[str, Any]) -> dict[str, Any]:
    system, notes = SYSTEMS[name], []
    if "epochs" in result:
        budget = f" ({result['budget']:g} processor seconds)" if "budget" in result else ""
        notes.append(f"**Stopped early, not converged**, at epoch {result['epochs']:.3g}{budget}")
    if system.library != "kinrec":
        listed = ", ".join(f"{setting}={value}" for setting, value in result["settings"].items())
        tuning = f"best of {result['trials']}" if result["trials"] > 1 else "not tuned"
        notes.append(f"{listed} ({tuning})")
    return {
        "System": f"{system.library} {system.label}",
        **{metric.replace("recall", "Recall").replace("ndcg", "NDCG"): result[metric] for metric in METRICS},
        "Fit": _duration(result["fit"]),
        "All lists": _duration(result["lists"]),
        "Settings": "; ".join(notes) or "defaults",
    }


def _ratio_row(ratio: Ratio) -> dict[str, str]:
    return {
        "Timing": ratio.what,
        "kinrec": _duration(ratio.ours),
        "Peer": f"{ratio.peer}: {_duration(ratio.theirs)}" if ratio.theirs else "",
        "Peer's time / kinrec's": f"{ratio.theirs / ratio.ours:.2f}" if ratio.theirs else "",
    }


def _duration(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"
