"""The commands that ask something of a saved fit."""

import sys
from dataclasses import asdict, astuple, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from curvewise import Fit, load
from curvewise.cli.answers import Row, is_outside, show
from curvewise.cli.options import At, Json, Level, Readings, Saved
from curvewise.data.arrays import as_x
from curvewise.data.inputs import as_points
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.queries.estimate import Estimate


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
    names = ["x", "curve", "sd", "band_lower", "band_upper", "interval_lower", "interval_upper"]
    columns = [x, fit(x), fit.sd(x), *fit.band(x, level), *fit.interval(x, level, sigma=sigma)]
    rows = [
        dict(zip(names, values, strict=True), outside=is_outside(data, values[0]))
        for values in zip(*columns, strict=True)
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
    places = _places(data, "--at", *at)
    found = fit.derivative(places, order, level=level)
    alongs = [{"along": name} for name in data.input_names] or [{}]
    figures = np.transpose([np.ravel(part) for part in astuple(found)])
    rows = [
        {"x": x}
        | along
        | _columns(Estimate(*each), "derivative")
        | {"outside": is_outside(data, x)}
        for (x, along), each in zip(product(places, alongs), figures, strict=True)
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
    area = _columns(fit.integral(a, b, level=level), "integral")
    row = {"from": a, "to": b} | area | {"outside": is_outside(data, a, b)}
    show(data, [row], as_json, level=level)


def peaks(file: Saved, level: Level = 0.95, as_json: Json = False) -> None:
    """Each peak's position, height and width, and the probability that it is real."""
    fit, data = _read(file, curve=True)
    rows = []
    for peak in fit.peaks(level=level):
        row: Row = {}
        for name in ("position", "height", "width"):
            row |= _columns(getattr(peak, name), name, prefix=f"{name}_")
        rows.append(row | {"probability": peak.probability})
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
        {"reading": y} | _columns(x, "solution") | {"outside": is_outside(data, x.value)}
        for y in readings
        for x in fit.solve(y, sigma=sigma, level=level)
    ]
    show(data, rows, as_json, level=level, sigma=sigma)
    solved = {row["reading"] for row in rows}
    if rows and (unsolved := [f"{y:.15g}" for y in readings if y not in solved]):
        print(f"No x within the data's range gives {', '.join(unsolved)}.", file=sys.stderr)


def _read(file: Path, *, curve: bool = False) -> tuple[Fit, Measurements]:
    """The fit and its data. It answers in plain days, which `show` writes as dates."""
    fit = load(file)
    data = fit._data
    if curve and data.input_names:
        raise InputError(f"This needs a fit of one input, and {file} has {len(data.input_names)}.")
    return replace(fit, _data=replace(data, dated=False)), data


def _places(data: Measurements, option: str, *words: str) -> list[Any]:
    if data.input_names:
        return [as_points(word.split(","), data.input_names).tolist() for word in words]
    return [float(as_x(word, option, data.x_kind)) for word in words]


def _columns(estimate: Estimate[Any], name: str, prefix: str = "") -> Row:
    return {
        name if part == "value" else prefix + part: float(value)
        for part, value in asdict(estimate).items()
    }


COMMANDS = (predict, derivative, integral, peaks, solve)
