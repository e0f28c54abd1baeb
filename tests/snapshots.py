"""Fits of every kind and option, and all that they answer, as kept in `fixtures/`.

    python tests/snapshots.py    saves any fit that is missing, with its answers, and rewrites
                                 the words and the command's output that go with all of them

A saved fit and its answers are never rewritten: they stand for files that users have kept.
"""

import contextlib
import dataclasses
import gzip
import io
import json
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import curvewise as cw
from curvewise.cli import main
from curvewise.formula.formula import NoShortFormula

FIXTURES = Path(__file__).parent / "fixtures"

X = np.linspace(1, 9, 40)
NOISE = np.random.default_rng(0).normal(0, 0.05, X.size)
PEAK = 1 + 0.2 * X + 3 * np.exp(-(((X - 4) / 0.6) ** 2)) + NOISE
RISING = 2 + np.tanh(X - 5) + NOISE
GROWING = np.exp(0.6 * X + NOISE)
DOSES, FINE = np.r_[0, np.geomspace(0.003, 9, 39)], np.linspace(1, 9, 300)
LABS = np.resize(["a", "b", "c"], X.size)
BIASED = RISING + 0.2 * (LABS == "b")
DAYS = np.datetime64("2024-03-01") + np.arange(X.size) * np.timedelta64(7, "h")
INPUTS = {"T": X, "p": 2 + np.cos(7 * X), "fixed": np.ones(X.size)}
HILLS = 4 + np.sin(X) + np.cos(7 * X) ** 2 + NOISE
PLANE = 1 + 2 * X - INPUTS["p"] + NOISE


def long(n, **options):
    rng, x = np.random.default_rng(1), np.linspace(1, 9, n)
    y = 1 + 0.5 * x + rng.normal(0, 0.3, n)
    y[n // 3], y[n // 2] = 50.0, np.nan
    return cw.fit(x, y, **options)


CASES = {
    "line": lambda: cw.fit(X, RISING, method="line"),
    "line-groups": lambda: cw.fit(X, X + BIASED - RISING + NOISE, groups=LABS, method="line"),
    "line-sigma-x": lambda: cw.fit(X, X + 4 * NOISE, sigma=0.1, sigma_x=0.15, method="line"),
    "line-durations": lambda: cw.fit(DAYS - DAYS[0], RISING, method="line"),
    "polynomial-log": lambda: cw.fit(
        X, GROWING, sigma=0.04 * GROWING, method="polynomial", yscale="log"
    ),
    "polynomial-increasing": lambda: cw.fit(X, RISING, method=cw.Polynomial(5), shape="increasing"),
    "rbf": lambda: cw.fit(X, PEAK, method=cw.RBF(20)),
    "rbf-dates": lambda: cw.fit(DAYS, PEAK, method="rbf"),
    "rbf-increasing-log": lambda: cw.fit(X, RISING, method="rbf", shape="increasing", yscale="log"),
    "rbf-contradicted": lambda: cw.fit(X, PEAK - 2, method="rbf", shape="positive"),
    "adaptive": lambda: cw.fit(X, np.where(np.arange(40) == 30, 9.0, PEAK)),
    "adaptive-log": lambda: cw.fit(X, GROWING, xscale="log", yscale="log"),
    "adaptive-step": lambda: cw.fit(np.tile(X, 2), np.tile((X > 5) + NOISE, 2)),
    "adaptive-dates": lambda: cw.fit(DAYS, PEAK),
    "adaptive-sigma": lambda: cw.fit(X, RISING, sigma=0.01 + X / 400),
    "adaptive-groups": lambda: cw.fit(X, BIASED, groups=LABS),
    "adaptive-sigma-x": lambda: cw.fit(X, RISING, sigma_x=0.1, shape="increasing"),
    "adaptive-positive": lambda: cw.fit(X, PEAK - 1 - 0.2 * X, shape="positive"),
    "adaptive-decreasing-log": lambda: cw.fit(
        X, 1 / GROWING, sigma=0.05 / GROWING, shape="decreasing", yscale="log"
    ),
    "adaptive-bins": lambda: long(2600),
    "adaptive-sample": lambda: long(200_100),
    "quantile": lambda: cw.fit(X, GROWING, quantile=0.8, yscale="log"),
    "quantile-family": lambda: cw.fit(X, X + 4 * NOISE, quantile=[0.5, 0.501], shape="increasing")[
        1
    ],
    "free-knot-spline": lambda: cw.fit(X, RISING, sigma=0.03, method="free-knot-spline"),
    "piecewise-steps": lambda: cw.fit(X, (X > 5) + NOISE, method=cw.PiecewisePolynomial(0)),
    "piecewise-quantile": lambda: cw.fit(
        X, RISING, quantile=0.3, method=cw.PiecewisePolynomial(1, mean_knots=2)
    ),
    "several": lambda: cw.fit(INPUTS, HILLS, yscale="log"),
    "several-groups": lambda: cw.fit(INPUTS, HILLS + BIASED - RISING, sigma=0.04, groups=LABS),
    "several-rbf": lambda: cw.fit(INPUTS, HILLS, method="rbf"),
    "several-line": lambda: cw.fit(INPUTS, PLANE, sigma=0.03, method="line"),
}
SINCE_FORMAT_2 = {
    "adaptive-asinh": lambda: cw.fit(
        DOSES, np.where(np.arange(40) % 19 == 7, -999, DOSES / (1 + DOSES) + NOISE)
    ),
    "adaptive-rounded": lambda: cw.fit(FINE, np.round(2 * FINE)),
    "several-wild": lambda: cw.fit(INPUTS | {"T": np.where(np.arange(40) == 9, -9999, X)}, HILLS),
}
CASES |= SINCE_FORMAT_2


def saved(name, suffix):
    return FIXTURES / f"format{2 if name in SINCE_FORMAT_2 else 1}" / f"{name}.{suffix}"


def fitted(name):
    """With the seed that the kept fits had."""
    with (
        warnings.catch_warnings(action="ignore", category=cw.ShapeWarning),
        mock.patch.dict(cw.fit.__kwdefaults__, rng=0),
    ):
        return CASES[name]()


def unpacked(name, folder):
    path = Path(folder, f"{name}.json")
    path.write_bytes(gzip.decompress(saved(name, "json.gz").read_bytes()))
    return path


def places(name):
    """Where a fit is asked: beyond each end, at one, and within. Times are plain numbers."""
    x = np.array([0.5, 1.0, 3.7, 5.0, 8.2, 11.0])
    if name.startswith("several"):
        return np.column_stack([x, 2 + np.sin(x), np.ones(x.size)])
    hours = 7 * (x - 1) / (X[1] - X[0])
    return 19783 + hours / 24 if "dates" in name else 3600 * hours if "durations" in name else x


def answers(name, fit):
    x = places(name)
    found = {
        "curve": [fit(x), fit.sd(x), *fit.band(x), *fit.band(x, 0.999), *fit.draws(x, 3)],
        "interval": [*fit.interval(x), *fit.interval(x, 0.68, sigma=0.2)],
        "derivatives": [fit.derivative(x), fit.derivative(x, 2)],
    }
    if x.ndim == 1:
        reading = float(fit(x[2]))
        found["integral"] = fit.integral(x[0], x[4])
        found["peaks"] = fit.peaks()
        found["solutions"] = [fit.solve(reading), fit.solve(reading, sigma=0)]
    fields = "outliers chi2_per_dof groups quantile settings weights covariance log_evidence"
    found |= {field: getattr(fit, field, None) for field in [*fields.split(), "importance"]}
    if hasattr(fit, "knots"):
        found["knots"] = [fit.knots.probabilities(), fit.knots.typical()]
    return plain(found)


def plain(value):
    """In JSON's types, with dates and durations in days."""
    if dataclasses.is_dataclass(value):
        value = dataclasses.asdict(value)
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, np.datetime64):
        value = value - np.datetime64(0, "D")
    if isinstance(value, np.timedelta64):
        value = value / np.timedelta64(1, "D")
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def summary(fit):
    """Without the formula, whose search can take another turn on another processor."""
    with mock.patch.object(cw.Formula, "of", side_effect=NoShortFormula("Skipped.")):
        return fit.summary().splitlines()


COMMANDS = [
    "fit data.csv -x t -y rising --method line",
    "fit data.csv -x t -y biased --sigma error --group lab --method polynomial --degree 3",
    "fit data.csv -x t -y rising --sigma-x 0.1 --shape increasing --method rbf",
    "fit data.csv -x day -y peak --method rbf",
    "fit data.csv -x t -x rising -y peak --method line",
    "fit data.csv -x t -y biased --by lab --method line",
    "predict adaptive-sigma.json --at 0.5 4 --sigma 0.1",
    "predict several.json --at 3,2,1",
    "derivative several.json --at 3,2,1",
    "derivative adaptive-dates.json --at 2024-03-04T12:00 --order 2",
    "integral free-knot-spline.json --from 2 --to 10 --level 0.9",
    "peaks adaptive.json",
    "peaks adaptive-dates.json",
    "solve adaptive-dates.json --reading 1.2 3",
    "solve quantile.json --reading 20",
]


def output(command, folder):
    """What the command prints with --json."""
    words = command.split()
    if words[0] == "fit":
        columns = {
            "t": X,
            "day": DAYS.astype("M8[m]"),
            "rising": RISING,
            "biased": BIASED,
            "peak": PEAK,
        }
        columns |= {"error": 0.03 + X / 200, "lab": LABS}
        lines = [",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]]
        lines[9] = lines[9].replace(str(RISING[8]), "")
        Path(folder, words[1]).write_text("\n".join(["Run 7", "", *lines]))
    else:
        unpacked(words[1].removesuffix(".json"), folder)
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        mock.patch.object(sys, "argv", ["curvewise", *words, "--json"]),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    assert not stop.value.code, stop.value.code
    return json.loads(printed.getvalue())


def write(path, entries):
    """An entry a line, so that a change shows in a diff."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in (name for name in CASES if not saved(name, "json.gz").exists()):
            (fit := fitted(name)).save(path := Path(scratch, "new.json"))
            saved(name, "json.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
            write(saved(name, "answers.json"), answers(name, fit))
        summaries = {name: summary(cw.load(unpacked(name, scratch))) for name in CASES}
        write(FIXTURES / "summaries.json", summaries)
        write(FIXTURES / "commands.json", {each: output(each, scratch) for each in COMMANDS})
