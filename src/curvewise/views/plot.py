"""Lays out a fit's picture as a Matplotlib figure. Importing this imports Matplotlib."""

import math
import textwrap
from pathlib import Path
from typing import Any, BinaryIO

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from curvewise.views import artists, frame
from curvewise.views.plot_data import Panel, PlotData
from curvewise.views.screen import short

_SIZE = (3.4, 3.2)  # inches: one column of a journal
_EFFECT, _PAGE, _MOST_COLUMNS = (2.2, 1.8), (7, 9), 4  # for several inputs; sizes in inches
_SCREEN_DPI, _PRINT_DPI = 200, 300
_X_LETTERS, _Y_LETTERS, _KEY_LETTERS = 50, 36, 58  # in a line of each label, and of the legend
_MARGIN, _RESIDUALS_MARGIN = 2, 0.5  # what bands may add to each end of y, in ranges of the data


def show(ax: Axes | None, plot: PlotData) -> Axes:
    """The main panel alone on `ax`, in the user's own type; or all, on a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        return fill(pyplot.figure(dpi=_SCREEN_DPI), plot)
    if plot.data.input_names:
        return artists.draw_agreement(ax, plot.main, short(plot.data.y_name))
    grouped = plot.data.groups is not None
    lines = artists.draw_panel(ax, plot.main, _MARGIN, grouped)
    ax.set_xlabel(textwrap.fill(plot.main.x_label, _X_LETTERS), parse_math=False)
    ax.set_ylabel(plot.main.y_label, parse_math=False)
    key = artists.add_legend(ax, plot.main, "x-small")
    if grouped:
        ax.add_artist(key)
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        _name_experiments(ax, lines, _names(plot.main), fontsize="x-small", **beside)
    return ax


def save(file: Path | BinaryIO, plot: PlotData, dpi: int = _PRINT_DPI) -> None:
    """An open file gets a PNG. Fonts are embedded as TrueType, since journals refuse Type 3."""
    fill(figure := Figure(), plot)
    with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42, "savefig.format": "png"}):
        figure.savefig(file, dpi=dpi)


def fill(figure: Figure, plot: PlotData) -> Axes:
    """Fills and sizes an empty figure, and returns its main Axes."""
    figure.set_layout_engine(layout := ConstrainedLayoutEngine(hspace=0, h_pad=0.03))
    if plot.data.input_names:
        return _fill_with_effects(figure, plot)
    figure.set_size_inches(*_SIZE)
    ax, below = map(frame.for_print, figure.subplots(2, sharex=True, height_ratios=[3, 1]))
    grouped = plot.data.groups is not None
    lines = artists.draw_panel(ax, plot.main, _MARGIN, grouped)
    artists.draw_panel(below, plot.residuals, _RESIDUALS_MARGIN, grouped)
    vars(ax).update(set_xlabel=below.set_xlabel, get_xlabel=below.get_xlabel)  # one label for both
    ax.set_xlabel(textwrap.fill(plot.main.x_label, _X_LETTERS), parse_math=False)
    ax.set_ylabel(textwrap.fill(plot.main.y_label, _Y_LETTERS), parse_math=False)
    below.set_ylabel(plot.residuals.y_label)
    figure.align_ylabels()
    figure.sca(ax)
    if grouped:
        _list_below(figure, lines, _names(plot.main))
    layout.execute(figure)
    artists.add_legend(ax, plot.main, frame.SMALL_TYPE)
    return ax


def _fill_with_effects(figure: Figure, plot: PlotData) -> Axes:
    """The effects share one scale of y. The main panel comes last."""
    count, y_name = len(plot.effects) + 1, short(plot.data.y_name)
    columns = count if count == 3 else min(math.ceil(count**0.5), _MOST_COLUMNS)
    rows = math.ceil(count / columns)
    width, height = _EFFECT[0] * columns, _EFFECT[1] * rows + 0.2
    figure.set_size_inches(min(width, _PAGE[0]), min(height, _PAGE[1]))
    title = "Each input's effect, averaged over the others, with its 95% band"
    figure.suptitle(title, size=frame.TYPE)
    for j, effect in enumerate(plot.effects):
        ax = figure.add_subplot(rows, columns, j + 1, sharey=figure.axes[0] if j else None)
        artists.draw_effect(frame.for_print(ax), effect)
        ax.set_ylabel("" if j % columns else y_name, parse_math=False)
    last = frame.for_print(figure.add_subplot(rows, columns, count))
    return artists.draw_agreement(last, plot.main, y_name)


def _names(panel: Panel) -> list[str]:
    return [short(markers.label) for markers in panel.markers]


def _list_below(figure: Figure, lines: list[Line2D], names: list[str]) -> None:
    """The figure grows to hold the experiments' names, and keeps its width."""
    columns = min(max(_KEY_LETTERS // (max(map(len, names)) + 4), 1), 10)
    below = {"loc": "outside lower center", "ncols": columns}
    _name_experiments(figure, lines, names, fontsize=frame.SMALL_TYPE, **below)
    rows = math.ceil(len(names) / columns) + 1
    figure.set_figheight(_SIZE[1] + rows * 1.25 * frame.SMALL_TYPE / 72)


def _name_experiments(holder: Any, lines: list[Line2D], names: list[str], **options: Any) -> None:
    """A legend on an Axes or a figure. Names go in afterwards, since it would drop "_a" and
    typeset "$a$"."""
    spacing = {"labelspacing": 0.25, "handlelength": 1, "handletextpad": 0.3, "columnspacing": 1}
    legend = holder.legend(lines, [""] * len(lines), frameon=False, **spacing, **options)
    for text, mark, name in zip(legend.get_texts(), legend.get_lines(), names, strict=True):
        text.set(text=name, parse_math=False)
        mark.set(markersize=3.5, alpha=1)
