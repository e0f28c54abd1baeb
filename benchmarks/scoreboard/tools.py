"""The tools a user would pick instead, set up as a competent user would
(pyBASS and gamfit choose their own size, and run on their defaults).

A peer maps (x, y, x_new) to (mean, sd of the curve, sd of the noise, seconds); the two
spreads are None where the tool gives none. mgcv needs Rscript on PATH, with jsonlite.
"""

import functools
import importlib.util
import json
import select
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np


def basis_size(x, most):
    sites = np.unique(x).size
    return min(max(sites // 3, 30), sites * 3 // 4, most)


def timed(fitter):
    def peer(x, y, x_new):
        start = time.perf_counter()
        return *fitter(x, y, x_new), time.perf_counter() - start

    return peer


@functools.cache
def r_process():
    script = Path(__file__).with_name("mgcv.R")
    return subprocess.Popen(
        ["Rscript", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def mgcv(variant, most, x, y, x_new):
    r = r_process()
    k = max(basis_size(x, most), 12) if variant == "adaptive" else basis_size(x, most)
    centre, scale = y.mean(), y.std()
    job = {
        "variant": variant,
        "k": k,
        "x": x.tolist(),
        "y": ((y - centre) / scale).tolist(),
        "new": x_new.tolist(),
    }
    print(json.dumps(job), file=r.stdin, flush=True)
    if not select.select([r.stdout], [], [], 30)[0]:
        r.kill()
        r_process.cache_clear()
        raise RuntimeError("mgcv gave no answer in 30 s")
    reply = json.loads(r.stdout.readline())
    if "error" in reply:
        raise RuntimeError(reply["error"])
    mean, sd, noise = (scale * np.array(reply[key], dtype=float) for key in ("mean", "sd", "noise"))
    return centre + mean, sd, noise, reply["seconds"]


def mgcv_log(x, y, x_new):
    """Takes the log of each axis that is positive and spans more than a decade."""
    log_x, log_y = (v.min() > 0 and v.max() > 10 * v.min() for v in (x, y))
    if log_x:
        x, x_new = np.log(x), np.log(x_new)
    mean, sd, noise, seconds = mgcv("plain", 150, x, np.log(y) if log_y else y, x_new)
    if log_y:
        mean = np.exp(mean)
        sd, noise = sd * mean, noise * mean
    return mean, sd, noise, seconds


def sklearn_gp(x, y, x_new):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    if x.size > 1500:
        raise RuntimeError("too many points for an exact GP")

    def unit(v):
        return ((v - x.min()) / np.ptp(x))[:, None]

    def start(length, noise):
        kernel = kernels.ConstantKernel() * kernels.Matern(length, nu=2.5) + kernels.WhiteKernel(
            noise, (1e-9, 10)
        )
        return GaussianProcessRegressor(kernel, normalize_y=True).fit(unit(x), y)

    gp = max(
        start(0.1, 0.05), start(0.01, 0.001), key=lambda model: model.log_marginal_likelihood_value_
    )
    mean, sd = gp.predict(unit(x_new), return_std=True)
    noise = np.sqrt(gp.kernel_.k2.noise_level) * y.std()
    return mean, np.sqrt(np.maximum(sd**2 - noise**2, 0)), noise


def scipy_spline(x, y, x_new):
    from scipy.interpolate import make_smoothing_spline

    sites, which, counts = np.unique(x, return_inverse=True, return_counts=True)
    scale = 0.2 * sites.size / np.ptp(x)  # SciPy searches its penalty in (0, n), whatever x's units
    spline = make_smoothing_spline(
        (sites - sites[0]) * scale, np.bincount(which, y) / counts, counts
    )
    return spline((x_new - sites[0]) * scale), None, None


def pygam(x, y, x_new):
    from pygam import LinearGAM

    gam = LinearGAM(n_splines=basis_size(x, 150)).gridsearch(
        x[:, None], y, lam=np.logspace(-3, 6, 13), progress=False
    )
    lower, upper = gam.confidence_intervals(x_new, width=0.95).T
    mean = gam.predict(x_new)
    return (
        mean,
        (upper - lower) / 3.92,
        np.std(y - gam.predict(x)) * np.sqrt(len(x) / (len(x) - gam.statistics_["edof"])),
    )


def pybass(x, y, x_new):
    import pyBASS

    np.random.seed(0)  # noqa: NPY002 (pyBASS uses the global generator)
    model = pyBASS.bass(x[:, None], y, verbose=False)
    draws = model.predict(x_new[:, None])
    return draws.mean(0), draws.std(0), np.sqrt(model.samples.s2.mean())


def gamfit(x, y, x_new):
    import gamfit
    import pandas as pd

    if x.size > 1500:
        raise RuntimeError("takes minutes a fit on detailed curves of this size")
    model = gamfit.fit(pd.DataFrame({"x": x, "y": y}), "y ~ s(x)", family="gaussian")
    out = model.predict(pd.DataFrame({"x": x_new}), interval=0.95, observation_interval=True)
    sd = np.asarray(out["posterior_mean_upper"] - out["posterior_mean_lower"]) / 3.92
    total = np.asarray(out["observation_upper"] - out["observation_lower"]) / 3.92
    return np.asarray(out["posterior_mean"]), sd, np.sqrt(np.maximum(total**2 - sd**2, 0))


PEERS = {
    "mgcv": functools.partial(mgcv, "plain", 150),
    "mgcv-adaptive": functools.partial(mgcv, "adaptive", 150),
    "mgcv-robust": functools.partial(mgcv, "robust", 60),
    "mgcv-scale": functools.partial(mgcv, "scale", 60),
    "mgcv-log": mgcv_log,
    "sklearn-gp": timed(sklearn_gp),
    "scipy-spline": timed(scipy_spline),
    "pygam": timed(pygam),
    "pybass": timed(pybass),
    "gamfit": timed(gamfit),
}
_MODULES = {"sklearn-gp": "sklearn", "scipy-spline": "scipy", "pybass": "pyBASS"}


@functools.cache
def _has_mgcv():
    check = ["Rscript", "-e", "library(mgcv); library(jsonlite)"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


def installed(names):
    """Those of the peers that can run here. It says which cannot."""
    found = []
    for name in names:
        module = _MODULES.get(name, name)
        in_r = name.startswith("mgcv")
        if _has_mgcv() if in_r else importlib.util.find_spec(module):
            found.append(name)
        else:
            print(f"Skipping {name}: it needs {'Rscript, mgcv and jsonlite' if in_r else module}.")
    return found
