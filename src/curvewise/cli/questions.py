"""The commands that ask something of a saved fit."""

import sys
from dataclasses import astuple, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from curvewise import Fit, load
from curvewise.cli.options import At, Json, Level, Readings, Saved
from curvewise.data.arrays import as_x
from curvewise.data.inputs import as_points
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.queries.estimate import Estimate
from curvewise.views.answers import Cell, brief, estimated, outside, precise, show, typed
from curvewise.views.screen import short


def predict(
    file: Saved,
    at: At,
    sigma: Annotated[
        float | None,
        Option(help="The new measurement's quoted error.", show_default="a typical one"),
    ] = None,
    level: Level = 0.95,
    as_json: Json = False,
) -> None:
    """The curve, its band (the true curve) and its interval (a new measurement)."""
    fit, data = _read(file)
    x = _places(data, "--at", *at)
    names = ["band_lower", "band_upper", "interval_lower", "interval_upper"]
    columns = [x, fit(x), fit.sd(x), *fit.band(x, level), *fit.interval(x, level, sigma=sigma)]
    rows = [
        {"x": typed(point, data.dated), "curve": precise(curve, sd), "sd": brief(sd)}
        | {name: precise(end, sd) for name, end in zip(names, ends, strict=True)}
        | outside(data, point)
        for point, curve, sd, *ends in zip(*columns, strict=True)
    ]
    show(data, rows, as_json, level=level, **({} if sigma is None else {"sigma": sigma}))


def derivative(
    file: Saved,
    at: At,
    order: Annotated[int, Option(help="1 for the slope, 2 for the slope's slope.")] = 1,
    level: Level = 0.95,
    as_json: Json = False,
) -> None:
    """The curve's derivative; with several inputs, along each."""
    fit, data = _read(file)
    points = _places(data, "--at", *at)
    found = fit.derivative(points, order, level=level)
    alongs = [{"along": Cell(name, short(name))} for name in data.input_names] or [{}]
    figures = np.transpose([np.ravel(part) for part in astuple(found)])
    rows = [
        {"x": typed(x, data.dated), **along}
        | estimated(Estimate(*each), "derivative")
        | outside(data, x)
        for (x, along), each in zip(product(points, alongs), figures, strict=True)
    ]
    show(data, rows, as_json, level=level, order=order)


def integral(
    file: Saved,
    start: Annotated[str, Option("--from", metavar="X", help="The value of x to start at.")],
    stop: Annotated[str, Option("--to", metavar="X", help="The value of x to end at.")],
    level: Level = 0.95,
    as_json: Json = False,
) -> None:
    """The area under the curve."""
    fit, data = _read(file, curve=True)
    a, b = *_places(data, "--from", start), *_places(data, "--to", stop)
    row = {"from": typed(a, data.dated), "to": typed(b, data.dated)}
    row |= estimated(fit.integral(a, b, level=level), "integral") | outside(data, a, b)
    show(data, [row], as_json, level=level)


def peaks(file: Saved, level: Level = 0.95, as_json: Json = False) -> None:
    """Each peak's position, height and width, and the probability that it is real."""
    fit, data = _read(file, curve=True)
    rows = [
        estimated(peak.position, "position", "position_", "date" if data.dated else "number")
        | estimated(peak.height, "height", "height_")
        | estimated(peak.width, "width", "width_", "duration" if data.dated else "number")
        | {"probability": brief(peak.probability)}
        for peak in fit.peaks(level=level)
    ]
    show(data, rows, as_json, level=level)


def solve(
    file: Saved,
    readings: Readings,
    sigma: Annotated[
        float | None,
        Option(help="A reading's sd; 0 for an exact level.", show_default="the fitted noise"),
    ] = None,
    level: Level = 0.95,
    as_json: Json = False,
) -> None:
    """Every x that could have given a reading of y."""
    fit, data = _read(file, curve=True)
    rows = [
        {"reading": typed(y)}
        | estimated(x, "solution", kind="date" if data.dated else "number")
        | outside(data, x.value)
        for y in readings
        for x in fit.solve(y, sigma=sigma, level=level)
    ]
    show(data, rows, as_json, level=level, sigma=sigma)
    solved = {row["reading"].value for row in rows}
    if rows and (unsolved := [f"{y:.15g}" for y in readings if y not in solved]):
        print(f"No x within the data's range gives {', '.join(unsolved)}.", file=sys.stderr)


def _read(file: Path, *, curve: bool = False) -> tuple[Fit, Measurements]:
    """The fit and its data. It answers in plain days, which are then written as dates."""
    fit = load(file)
    data = fit._data
    if curve and data.input_names:
        raise InputError(f"This needs a fit of one input, and {file} has {len(data.input_names)}.")
    return replace(fit, _data=replace(data, dated=False)), data


def _places(data: Measurements, option: str, *words: str) -> list[Any]:
    if data.input_names:
        return [as_points(word.split(","), data.input_names).tolist() for word in words]
    return [float(as_x(word, option, data.x_kind)) for word in words]


COMMANDS = (predict, derivative, integral, peaks, solve)
