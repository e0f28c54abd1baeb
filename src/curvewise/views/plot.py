"""A picture of the data, the curve and both bands."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from curvewise._base import InputError
from curvewise.data.measurements import Measurements
from curvewise.methods.interface import Result
from curvewise.queries.pointwise import evaluate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLUE, _RED = "#0072b2", "#d55e00"
_LEVEL = 0.95
SIZE = (7, 4.5)  # inches


def draw(ax: "Axes", data: Measurements, result: Result) -> "Axes":
    posterior = result.posterior
    low, high = posterior.x_axis.forward(data.x[[0, -1]])
    x = posterior.x_axis.back(np.linspace(low, high, 1200))
    interval = evaluate(posterior, x, lambda u: posterior.measurement(u).central(_LEVEL))
    band = evaluate(posterior, x, lambda u: posterior.curve(u).central(_LEVEL))
    curve = evaluate(posterior, x, lambda u: posterior.curve(u).mean())
    many = data.x.size > 2000
    ax.plot(data.x, data.y, ".", color="0.2", ms=1 if many else 4, rasterized=many, label="data")
    if result.outliers.size:
        odd = result.outliers
        ax.plot(data.x[odd], data.y[odd], "o", mfc="none", mec=_RED, ms=7, label="outlier")
    ax.plot(x, curve, color=_BLUE, lw=1.3, zorder=3, label="curve")
    ax.fill_between(x, *band, color=_BLUE, alpha=0.4, lw=0, label="95% band: the true curve")
    ax.fill_between(
        x, *interval, color=_BLUE, alpha=0.14, lw=0, label="95% interval: a new measurement"
    )
    ax.set_xscale("log" if posterior.x_axis.log else "linear")
    ax.set_yscale("log" if posterior.y_axis.log else "linear")
    ax.set_xlabel(data.x_name, parse_math=False)
    ax.set_ylabel(data.y_name, parse_math=False)
    ax.legend(frameon=False, fontsize="small", loc="upper left" if many else "best")
    return ax


def check_destination(path: Path) -> None:
    """Fails before a long fit rather than after it."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps"):
        raise InputError(f"The plot's name must end in .png, .svg, .pdf, .jpg or .eps: {path}.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to put the plot in.")


def save(path: Path, data: Measurements, result: Result) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=SIZE, layout="constrained")
    draw(figure.add_subplot(), data, result)
    figure.savefig(path, dpi=150)
