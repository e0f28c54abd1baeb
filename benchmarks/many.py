"""Many curves of 100 points on two cores, beside mgcv.

python benchmarks/many.py [CURVES [CONTESTANT...]], of adaptive, rbf and mgcv. Our times include
starting the worker processes; mgcv's leave out starting R and reading the data.
"""

import sys
import time

import numpy as np
from joblib.externals.loky import get_reusable_executor
from peers import rscript

import curvewise as cw

POINTS, CORES = 100, 2
MGCV = """
library(mgcv)
curves <- split(data.frame(x = given$x, y = given$y), given$key)
one <- function(d) gam(y ~ s(x), data = d, method = "REML")
answer <- system.time(fits <- parallel::mclapply(curves, one, mc.cores = given$cores))[["elapsed"]]
stopifnot(all(sapply(fits, inherits, "gam")))
"""


def sensors(count):
    """A peak of its own on a slow wave of its own, for each."""
    rng = np.random.default_rng(count)
    x = rng.random((count, POINTS))
    centre, width, phase = rng.uniform([0.2, 0.05, 0], [0.8, 0.15, 6], (count, 3)).T[:, :, None]
    y = np.exp(-0.5 * ((x - centre) / width) ** 2) + 0.5 * np.sin(4 * x + phase)
    y += rng.normal(0, 0.1, y.shape)
    return {"x": x.ravel(), "y": y.ravel(), "key": np.repeat(np.arange(count), POINTS)}


def seconds(name, table):
    if name == "mgcv":
        return rscript(MGCV, **table, cores=CORES)
    start = time.perf_counter()
    fits = cw.fit_many(table, by="key", method=name, n_jobs=CORES)
    elapsed = time.perf_counter() - start
    assert not fits.failures
    get_reusable_executor(reuse=True).shutdown()
    return elapsed


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 10_000
    for name in sys.argv[2:] or ["adaptive", "rbf", "mgcv"]:
        took = seconds(name, sensors(count))
        print(f"{name}: {count} curves in {took:.2f} s, {count / took:.0f} a second", flush=True)
