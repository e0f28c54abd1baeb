"""What `wide.py` times. Each feature makes fresh input, and names the jobs that race on it.

A job is a function, or a list: the words of a command. The first is curvewise's, the rest peers'.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from problems import bell, lines
from pyarrow import csv, parquet

import curvewise as cw

COMMAND = str(Path(sys.executable).with_name("curvewise"))
PEER_SCRIPT = """
import sys, numpy, mgcv_rust
table = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1, usecols=(0, 1))
model = mgcv_rust.Gam(k_default=min(40, len(table) // 2))
model.fit(table[:, :1], table[:, 1])
model.predict(table[:, :1])
"""


def smooth(n, rng):
    """A rising curve with a shoulder, and the columns that the options need."""
    x, sigma, groups = rng.uniform(0, 10, n), rng.uniform(0.05, 0.15, n), np.arange(n) % 4
    curve = 1 + np.sqrt(x + 1) + np.tanh(2 * (x - rng.uniform(3, 7))) / 2
    return {"x": x, "y": rng.normal(curve, sigma), "sigma": sigma, "groups": groups}


def spectrum(n, rng):
    x = np.linspace(0, 1, n)
    curve = lines(rng, min(n // 15, 14), max(0.004, 1 / n), lambda z: bell(z, 0, 1), 2, 100)
    return {"x": x, "y": rng.normal(curve(x), 0.2)}


def mgcv_rust(x, y):
    """It is let off the band, which it simulates slowly."""
    from mgcv_rust import Gam

    x = x.reshape(y.size, -1)
    model = Gam(k_default=min(40 if x.shape[1] == 1 else 10, y.size // 4))
    model.fit(x, y)
    return model.predict(x)


def bayesian_ridge(x, y):
    from sklearn.linear_model import BayesianRidge

    features = np.column_stack([bell(x[:, None], np.linspace(0, 10, 20), 0.5), x])
    return BayesianRidge().fit(features, y).predict(features, return_std=True)


def least_squares(degree):
    return {"NumPy": lambda x, y: np.polyval(np.polyfit(x, y, degree, cov=True)[0], x)}


def fitting(peers=None, sample=smooth, columns=(), **options):
    """The fit, and then its curve and band at the data's x."""

    def feature(n, rng, folder):
        data = sample(n, rng)
        x, y = data["x"], data["y"]

        def ours():
            fits = cw.fit(x, y, **{name: data[name] for name in columns}, **options)
            return [(fit(x), fit.band(x)) for fit in (fits if isinstance(fits, list) else [fits])]

        return {"curvewise": ours} | {k: partial(f, x, y) for k, f in (peers or {}).items()}

    return feature


def surface(n, rng):
    x = rng.uniform(0, 1, (n, 3))
    return {"x": x, "y": rng.normal(np.sin(4 * x[:, 0]) * (1 + x[:, 1]) + x[:, 2] ** 2, 0.1)}


def asking(question, sample):
    """A question put to a new default fit, which has nothing remembered."""

    def feature(n, rng, folder):
        data = sample(n, rng)
        fit, file = cw.fit(data["x"], data["y"]), folder / "fit.json"
        fit.save(file)
        return {"curvewise": partial(question, fit, data["x"], data["y"], file)}

    return feature


QUESTIONS = {
    "predict": lambda fit, x, y, file: (fit(x), fit.band(x), fit.interval(x)),
    "summary": lambda fit, x, y, file: fit.summary(),
    "formula": lambda fit, x, y, file: fit.formula()(x),
    "derivative": lambda fit, x, y, file: fit.derivative(x),
    "integral": lambda fit, x, y, file: fit.integral(x.min(), x.max()),
    "peaks": lambda fit, x, y, file: fit.peaks(),
    "solve": lambda fit, x, y, file: fit.solve(np.quantile(y, 0.8)),
    "save": lambda fit, x, y, file: fit.save(file),
    "load": lambda fit, x, y, file: cw.load(file),
}

LAYOUTS = {
    "CSV": lambda text: text,
    "title, footer, CRLF": lambda text: f"Run 7\nGain,2\n{text}End\n".replace("\n", "\r\n"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "aligned": lambda text: text.replace(",", "   "),
}


def as_text(columns):
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def reading(kind):
    """Every column converted, against Arrow's reader on the bare table."""

    def feature(n, rng, folder):
        ours, theirs = folder / "ours", folder / "theirs"
        columns = dict(zip("xyz", rng.normal(size=(3, n)).round(6), strict=True))
        if kind == "ISO dates":
            stamps = np.datetime64("2024-01-01T00:00:00") + np.arange(n)
            columns = {"t": stamps.astype(str), "y": columns["y"]}
        if kind == "Parquet":
            parquet.write_table(pa.table(columns), ours)
            peer = partial(parquet.read_table, ours)
        else:
            text = as_text(columns)
            ours.write_bytes(LAYOUTS.get(kind, str)(text).encode())
            theirs.write_text(text)
            peer = partial(csv.read_csv, theirs)

        def read():
            table = cw.read_table(ours)
            return [table[name] for name in table]

        return {"curvewise": read, "Arrow": peer}

    return feature


def fit_command(options, has_peer=False):
    def feature(n, rng, folder):
        file = folder / "data.csv"
        csv.write_csv(pa.table(smooth(n, rng)), file)
        ours = [COMMAND, "fit", file, *options.format(folder=folder).split()]
        peer = {"mgcv-rust script": [sys.executable, "-c", PEER_SCRIPT, file]}
        return {"curvewise": ours} | (peer if has_peer else {})

    return feature


def saved_fit_command(name, options):
    def feature(n, rng, folder):
        data, file = spectrum(n, rng), folder / "fit.json"
        cw.fit(data["x"], data["y"]).save(file)
        return {"curvewise": [COMMAND, name, file, *options.split()]}

    return feature


def starting(ours):
    return lambda n, rng, folder: {
        "curvewise": ours,
        "import numpy": [sys.executable, "-c", "import numpy"],
    }


GAM = {"mgcv-rust": mgcv_rust}
QUESTION_OPTIONS = {
    "predict": "--at 0.3 0.6",
    "derivative": "--at 0.3 0.6",
    "integral": "--from 0 --to 1",
    "peaks": "",
    "solve": "--reading 4",
}
FIT_OPTIONS = {
    "line": "--method line",
    "polynomial": "--method polynomial --degree 5",
    "free-knot-spline": "--method free-knot-spline",
    "piecewise-polynomial": "--method piecewise-polynomial",
    "sigma": "--sigma sigma",
    "sigma_x": "--sigma-x 0.05",
    "groups": "--group groups",
    "shape": "--shape increasing",
    "quantile": "--quantile 0.9",
    "several inputs": "-x x -x sigma -y y",
    "formula": "--formula c",
    "save": "--save {folder}/fit.json",
    "plot": "--plot {folder}/fit.png",
}
FEATURES = {
    "fit adaptive": fitting(GAM),
    "fit adaptive, spectrum": fitting(sample=spectrum),
    "fit rbf": fitting(GAM, method="rbf"),
    "fit rbf, given size": fitting({"BayesianRidge": bayesian_ridge}, method=cw.RBF(20, 0.5)),
    "fit line": fitting(least_squares(1), method="line"),
    "fit polynomial": fitting(least_squares(5), method=cw.Polynomial(5)),
    "fit basis": fitting(method=cw.Basis([np.sqrt, np.sin, np.cos], intercept=True)),
    "fit free-knot-spline": fitting(GAM, method="free-knot-spline"),
    "fit piecewise-polynomial": fitting(GAM, method="piecewise-polynomial"),
    "fit sigma": fitting(columns=["sigma"]),
    "fit sigma, rbf": fitting(columns=["sigma"], method="rbf"),
    "fit sigma_x": fitting(sigma_x=0.05),
    "fit sigma_x, rbf": fitting(sigma_x=0.05, method="rbf"),
    "fit groups": fitting(columns=["groups"]),
    "fit groups, rbf": fitting(columns=["groups"], method="rbf"),
    "fit shape": fitting(shape="increasing"),
    "fit shape, rbf": fitting(shape="increasing", method="rbf"),
    "fit quantile": fitting(quantile=0.9),
    "fit quantile, three": fitting(quantile=[0.1, 0.5, 0.9]),
    "fit quantile, piecewise": fitting(quantile=0.9, method="piecewise-polynomial"),
    "fit several inputs": fitting(GAM, sample=surface),
    **{f"ask {name}": asking(ask, smooth) for name, ask in QUESTIONS.items()},
    **{f"ask {name}, spectrum": asking(ask, spectrum) for name, ask in QUESTIONS.items()},
    **{f"read {kind}": reading(kind) for kind in (*LAYOUTS, "ISO dates", "Parquet")},
    "command adaptive": fit_command("", has_peer=True),
    "command rbf": fit_command("--method rbf", has_peer=True),
    **{f"command {name}": fit_command(options) for name, options in FIT_OPTIONS.items()},
    **{f"command {name}": saved_fit_command(name, o) for name, o in QUESTION_OPTIONS.items()},
    "start import": starting([sys.executable, "-c", "import curvewise"]),
    "start help": starting([COMMAND, "--help"]),
}
