"""What `calculator.js` needs to evaluate a fit without its posterior."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from curvewise._types import Array
from curvewise.data.dates import date_text
from curvewise.data.measurements import Measurements
from curvewise.posterior.interface import Posterior
from curvewise.queries.grid import data_sites
from curvewise.queries.interpolation import piecewise
from curvewise.queries.pointwise import curve_and_intervals, in_batches
from curvewise.queries.surface import in_region

# The errors allowed: in the curve and its sd, as a share of the sd; and in the ends of the band and
# of the interval, as shares of their widths. Among many draws' steps, the real error is up to ten
# times its estimate.
_TOLERANCES = np.repeat([0.003, 0.01, 0.005], 2)
_ROUNDING = 1e-12  # and besides, as a share of the curve's size
_MOST_PANELS = 6000


def settings(data: Measurements, posteriors: Sequence[Posterior]) -> dict[str, Any]:
    """With several inputs no table would do, so the page runs the formula's own JavaScript."""
    if data.input_names:
        x = data.x[in_region(posteriors[0], data.x)]
        return {"inputs": list(map(_input, data.input_names, x.T))}
    axis, curves = posteriors[0].x_axis, []
    for posterior in posteriors:
        edges, coefficients = tabulated(posterior, data.x)
        curves.append({"edges": _packed(edges), "coefficients": _packed(coefficients)})
    return {
        "inputs": [_input(data.x_name, data.x, data.dated)],
        "axis": {
            "log": bool(axis.log),
            "asinh": axis.transform.scale,
            "centre": axis.centre,
            "unit": axis.unit,
        },
        "terms": coefficients.shape[-1],
        "curves": curves,
    }


def tabulated(posterior: Posterior, data_x: Array) -> tuple[Array, Array]:
    """`curve_and_intervals` across the data, as `piecewise` polynomials in u."""
    sites = data_sites(posterior, data_x)
    even = np.linspace(sites[0], sites[-1], 33)
    size = np.abs(posterior.mean(even)).max()

    def with_tolerance(u: Array) -> Array:
        rows = curve_and_intervals(posterior, u)
        scales = np.repeat([rows[1], *(rows[3::2] - rows[2::2])], 2, axis=0)
        rounding = _ROUNDING * (np.abs(rows) if posterior.y_axis.log else size)
        return np.stack([rows, _TOLERANCES[: len(rows), None] * scales + rounding])

    detail = posterior.form.panel_edges()
    edges = even if detail is None else np.r_[even[[0, -1]], detail].clip(sites[0], sites[-1])
    jumps, _ = posterior.form.breakpoints(sites)
    function = partial(in_batches, posterior, query=with_tolerance)
    return piecewise(function, np.unique(edges), np.unique(jumps), _MOST_PANELS)


def _packed(values: Array) -> str:
    return b64encode(values.astype("<f8").tobytes()).decode()


def _input(name: str, x: Array, dated: bool = False) -> dict[str, Any]:
    low, middle, high = np.quantile(x, [0, 0.5, 1], method="lower").tolist()
    texts = [date_text(v) if dated else f"{v:.15g}" for v in (low, high)]
    brief = float(f"{middle:.3g}")
    start = date_text(middle) if dated else f"{brief if low < brief < high else middle:.15g}"
    return {"name": name, "low": low, "high": high, "dated": dated, "ends": texts, "start": start}
