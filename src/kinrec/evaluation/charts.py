"""The report's charts, as SVG for a page to hold inline.

No text of the user's is drawn: a model appears as its colour and number, and the page gives the key.
"""

import io
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from kinrec.evaluation.jobs import Training

_INK = "#010203"
"""Stands for the page's text colour, so that charts follow a light or dark theme."""
_TEXT: dict[str, Any] = {"fontsize": 9.5, "color": _INK, "usetex": False}
_QUICKEST = 0.01


class Badge(NamedTuple):
    number: int
    colour: str


class Point(NamedTuple):
    badge: Badge
    value: float
    interval: list[float] | None


def against_k(curves: Sequence[tuple[Badge, Sequence[int], Sequence[float]]], metric: str) -> Markup:
    axes = _axes("List length, k", metric)
    for place, (badge, ks, values) in enumerate(curves):
        axes.plot(ks, values, color=badge.colour, linewidth=2, zorder=3 - place / 100)
        # Staggered, so that close lines do not hide each other's numbers.
        x = ks[-1] - (ks[-1] - ks[0]) * 0.075 * (place % 10)
        _mark(axes, x, float(np.interp(x, ks, values)), badge)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    _from_zero(axes)
    return _svg(axes, f"{metric} against k")


def against_time(points: Sequence[tuple[float | None, Point]], metric: str) -> Markup:
    """Lists that were made elsewhere have no time, and are drawn as a level."""
    axes = _axes("Seconds to fit", metric)
    axes.set_xscale("log")
    times = [max(seconds, _QUICKEST) for seconds, _ in points if seconds is not None]
    axes.set_xlim(min(times) / 3, max(max(times) * 4, min(times) * 40))  # Wide enough for two ticks.
    for seconds, (badge, value, interval) in points:
        x = axes.get_xlim()[1] * 0.75 if seconds is None else max(seconds, _QUICKEST)
        if seconds is None:
            axes.axhline(value, color=badge.colour, linewidth=1.2, linestyle="--")
        if interval:
            axes.plot([x, x], interval, color=badge.colour, linewidth=1.5, marker="_")
        _mark(axes, x, value, badge)
    axes.xaxis.set_major_locator(LogLocator(numticks=8))
    axes.xaxis.set_minor_locator(NullLocator())
    _from_zero(axes)
    return _svg(axes, f"{metric} against fit time")


def learning(training: Training, badge: Badge, name: str) -> Markup:
    axes = _axes("Step", "Loss", height=2.2, width=3.6)
    marker = "o" if len(training.steps) == 1 else ""
    axes.plot(training.steps, training.losses, color=badge.colour, linewidth=1.8, marker=marker)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    return _svg(axes, name)


def by_slice(panels: list[dict[str, list[Point]]], metric: str) -> list[Markup]:
    """Return a chart for each group of slices, all on one scale."""
    points = [point for slices in panels for points in slices.values() for point in points]
    right = 1.03 * max(1e-3, *((point.interval or [point.value])[-1] for point in points))
    return [_bars(slices, metric, right, f"Slices {number}") for number, slices in enumerate(panels, 1)]


def _bars(slices: dict[str, list[Point]], metric: str, right: float, name: str) -> Markup:
    lines = sum(len(points) + 1.7 for points in slices.values())
    axes = _axes(metric, "", height=0.55 + 0.165 * lines)
    place: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center_baseline"} | _TEXT
    y = 0.0
    for label, points in slices.items():
        axes.text(0, y - 0.1, label, **place)
        for badge, value, interval in points:
            y += 1
            axes.barh(y, value, height=0.78, color=badge.colour)
            axes.text(-0.015, y, str(badge.number), ha="right", **place).set_fontsize(8)
            if interval:
                axes.plot(interval, [y, y], color=_INK, linewidth=1)
        y += 1.7
    axes.set(xlim=(0, right), ylim=(y - 0.9, -0.8), yticks=[])
    axes.grid(visible=True, axis="x", color=_INK, alpha=0.12, linewidth=0.8)
    return _svg(axes, name)


def _axes(x: str, y: str, height: float = 3.0, width: float = 4.4) -> Axes:
    axes = Figure(figsize=(width, height), layout="constrained").add_subplot()
    axes.set_xlabel(x, **_TEXT)
    axes.set_ylabel(y, **_TEXT)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, pad=5, labelcolor=_INK, labelsize=9)
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    axes.grid(visible=True, axis="y", color=_INK, alpha=0.12, linewidth=0.8)
    axes.set_axisbelow(True)
    return axes


def _from_zero(axes: Axes) -> None:
    axes.set_ylim(0, max(axes.dataLim.y1, 1e-3) * 1.1)


def _mark(axes: Axes, x: float, y: float, badge: Badge) -> None:
    layer = 1000 - badge.number  # The best is on top.
    axes.plot([x], [y], marker="o", markersize=12, color=badge.colour, clip_on=False, zorder=layer)
    style: dict[str, Any] = _TEXT | {
        "color": "white",
        "fontsize": 7.5,
        "weight": "bold",
        "zorder": layer + 0.5,
    }
    axes.text(x, y, str(badge.number), ha="center", va="center_baseline", **style)


def _svg(axes: Axes, name: str) -> Markup:
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.6g}"))
    figure, text = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    figure.savefig(text, format="svg", transparent=True)
    box = re.findall(r'viewBox="([^"]*)"', text.getvalue())[0]
    body = text.getvalue().partition("</metadata>")[2].replace(_INK, "currentColor")
    # Several charts share one page, so each keeps its ids and its style to itself.
    body = re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{re.sub(r'[^0-9A-Za-z]+', '-', name)}-", body)
    body = re.sub(r"<style.*?</style>|\n\s*", " ", body, flags=re.DOTALL)
    return Markup('<svg viewBox="{}" role="img" aria-label="{}">').format(box, name) + Markup(body)
