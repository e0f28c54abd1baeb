"""Holds out each stopping-power experiment in turn, beside mgcv on log-log axes.

uv run benchmarks/stopping.py        (needs Rscript with mgcv, and the data: see docs/data.md)
"""

import numpy as np
from peers import DATA, rscript

import curvewise as cw

MGCV = """
library(mgcv)
d <- data.frame(u = log(given$x), v = log(given$y))
answer <- numeric(nrow(d))
for (g in unique(given$group)) {
  out <- given$group == g
  answer[out] <- exp(predict(gam(v ~ s(u, k = 20), data = d[!out, ], method = "REML"), d[out, ]))
}
"""

print("target  coverage  median relative error: curvewise  mgcv")
for target in ("C", "Si", "Au"):
    table = cw.read_table(DATA / "stopping" / f"O_in_{target}.csv")
    x, y, group = table[0], table[1], table["experiment"]
    curve, covered = np.empty(x.size), np.empty(x.size, bool)
    for name in np.unique(group):
        out = group == name
        fit = cw.fit(x[~out], y[~out], groups=group[~out])
        lower, upper = fit.interval(x[out])
        curve[out], covered[out] = fit(x[out]), (lower < y[out]) & (y[out] < upper)
    theirs = rscript(MGCV, x=x, y=y, group=group)
    errors = [np.median(np.abs(guess / y - 1)) for guess in (curve, np.array(theirs))]
    print(f"{target:6} {covered.mean():9.3f} {errors[0]:33.4f} {errors[1]:6.4f}", flush=True)
