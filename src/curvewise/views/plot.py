"""A picture of the data, the curve and both bands, with the residuals below."""

import math
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.views import effects, frame, points
from curvewise.views.panels import Trace, draw_fit, draw_residuals

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIZE = (3.4, 3.2)  # inches: one column of a journal
_SCREEN_DPI, _PRINT_DPI = 200, 300


def show(ax: "Axes | None", data: Measurements, result: Result) -> "Axes":
    """On `ax` alone if it is given, and otherwise on a new pyplot figure."""
    if ax is not None:
        return (effects.draw_agreement if data.input_names else draw)(ax, data, result)
    from matplotlib import pyplot

    return figure_of(pyplot.figure(dpi=_SCREEN_DPI), data, result)


def draw(ax: "Axes", data: Measurements, result: Result, *others: Result) -> "Axes":
    """The main panel alone, in the user's own type. `others` are further quantiles."""
    traces = [Trace.of(data, each.posterior) for each in (result, *others)]
    entries, content = draw_fit(ax, data, traces, result)
    _label_x(ax, data)
    ax.set_ylabel(data.y_name, parse_math=False)
    key = frame.add_key(ax, "x-small", *content)
    if entries:
        ax.add_artist(key)
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        points.name_experiments(ax, entries, fontsize="x-small", **place)
    return ax


def figure_of(figure: "Figure", data: Measurements, *results: Result) -> "Axes":
    """Fills and sizes an empty figure, and returns its main Axes."""
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    figure.set_layout_engine(layout := ConstrainedLayoutEngine(hspace=0, h_pad=0.03))
    if data.input_names:
        return effects.draw(figure, data, results[0])
    figure.set_size_inches(*SIZE)
    ax, below = map(frame.for_print, figure.subplots(2, sharex=True, height_ratios=[3, 1]))
    traces = [Trace.of(data, result.posterior) for result in results]
    entries, content = draw_fit(ax, data, traces, results[0])
    draw_residuals(below, data, traces, results)
    _label_x(below, data)
    vars(ax).update(set_xlabel=below.set_xlabel, get_xlabel=below.get_xlabel)  # one label for both
    figure.sca(ax)
    ax.set_ylabel(textwrap.fill(data.y_name, 36), parse_math=False)
    figure.align_ylabels()
    if entries:
        _list_below(figure, entries)
    layout.execute(figure)
    frame.add_key(ax, frame.SMALL_TYPE, *content)
    return ax


def _label_x(ax: "Axes", data: Measurements) -> None:
    ax.set_xlabel(textwrap.fill(data.x_label, 50), parse_math=False)
    if data.dated:
        frame.use_dates(ax)


def _list_below(figure: "Figure", entries: points.Entries) -> None:
    """The figure grows to hold the experiments' names, and keeps its width."""
    columns = min(max(58 // (max(len(name) for _, name in entries) + 4), 1), 10)
    points.name_experiments(
        figure, entries, loc="outside lower center", ncols=columns, fontsize=frame.SMALL_TYPE
    )
    lines = math.ceil(len(entries) / columns) + 1
    figure.set_figheight(SIZE[1] + lines * 1.25 * frame.SMALL_TYPE / 72)


def save(
    file: Path | BinaryIO, data: Measurements, *results: Result, dpi: int = _PRINT_DPI
) -> None:
    """An open file gets a PNG. Fonts are embedded as TrueType, since journals refuse Type 3."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure()
    figure_of(figure, data, *results)
    with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42, "savefig.format": "png"}):
        figure.savefig(file, dpi=dpi)
