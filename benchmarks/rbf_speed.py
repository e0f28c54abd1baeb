"""Times `RBF` beside its peers: uv run --group benchmarks benchmarks/rbf_speed.py"""

import subprocess
import sys
import tempfile
from pathlib import Path

import mgcv_rust
import numpy as np
from scipy.interpolate import make_smoothing_spline
from sklearn.linear_model import BayesianRidge
from timing import race, report

import curvewise as cw

CURVES = {
    "sinc": lambda x: np.sinc(x / np.pi),
    "two peaks": lambda x: np.exp(-((x + 4) ** 2) / 3) + 0.6 * np.exp(-((x - 3) ** 2) / 1.5),
    "chirp": lambda x: np.sin((x + 10) ** 2 / 20),
}
PEER_SCRIPT = """
import sys, numpy, mgcv_rust
table = numpy.loadtxt(sys.argv[1], delimiter=",")
model = mgcv_rust.Gam(k_default=40)
model.fit(table[:, :1], table[:, 1])
model.predict(table[:, :1])
"""


def sample(curve, n):
    rng = np.random.default_rng(n)
    x = rng.uniform(-10, 10, n)
    return x, CURVES[curve](x) + rng.normal(0, 0.1, n)


def tuned(x, y):
    def ours():
        fit = cw.fit(x, y, method="rbf")
        return fit(x), fit.band(x)

    def mgcv():  # its band is simulated and slow, so it is let off that part
        model = mgcv_rust.Gam(k_default=40)
        model.fit(x[:, None], y)
        return model.predict(x[:, None])

    def spline():
        order = x.argsort()
        return make_smoothing_spline(x[order], y[order])(x)

    return {"curvewise": ours, "mgcv-rust": mgcv} | ({"SciPy": spline} if x.size < 1000 else {})


def given(x, y, count=20, width=1.0):
    def ridge():
        centres = np.linspace(x.min(), x.max(), count)
        features = np.column_stack([np.exp(-0.5 * ((x[:, None] - centres) / width) ** 2), x])
        return BayesianRidge().fit(features, y)

    return {"curvewise": lambda: cw.fit(x, y, method=cw.RBF(count, width)), "BayesianRidge": ridge}


def whole_process(file):
    def run(*command):
        return lambda: subprocess.run([*command, file], check=True, capture_output=True)

    return {
        "curvewise": run(Path(sys.executable).with_name("curvewise"), "fit", "--method", "rbf"),
        "mgcv-rust script": run(sys.executable, "-c", PEER_SCRIPT),
    }


if __name__ == "__main__":
    for curve in CURVES:
        report(f"tuned, 200 points, {curve}", race(tuned(*sample(curve, 200))))
    report("tuned, 100000 points", race(tuned(*sample("two peaks", 100_000))))
    for n in (200, 100_000):
        report(f"size and width given, {n} points", race(given(*sample("two peaks", n))))
    with tempfile.TemporaryDirectory() as folder:
        for n in (200, 100_000):
            file = Path(folder, "data.csv")
            np.savetxt(file, np.column_stack(sample("two peaks", n)), "%.8g", ",")
            report(f"command line, {n} points", race(whole_process(file)))
