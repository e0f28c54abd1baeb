"""Measures Li's two claims: that the linear term helps, and that the prior stops overfitting.

Each figure is the median, over 200 samples of 100 points, of the rms distance from the true curve.
"""

import numpy as np
from shared import rms, sinc

import curvewise as cw

CURVES = {"SinC": sinc, "SinC + 0.2x + 3": lambda x: sinc(x) + 0.2 * x + 3}


def error(curve, method):
    rng, errors = np.random.default_rng(0), []
    for _ in range(200):
        x = rng.uniform(-10, 10, 100)
        grid = np.linspace(x.min(), x.max(), 200)
        errors.append(rms(cw.fit(x, rng.normal(curve(x), 0.1), method=method)(grid) - curve(grid)))
    return f"{np.median(errors):.3f}"


print("curve, settings: with the linear term, without")
for name, curve in CURVES.items():
    for label, given in {
        "paper's": {"n_basis": 7, "alpha": 1e-4, "beta": 100},
        "tuned": {},
    }.items():
        print(
            f"{name}, {label}:", *(error(curve, cw.RBF(linear=on, **given)) for on in (True, False))
        )

print("\nGaussians (width = spacing): no prior, the paper's α, α tuned")
for count in (7, 15, 30, 45):
    methods = [cw.RBF(count, 20 / (count - 1), alpha=alpha, beta=100) for alpha in (0, 1e-4, None)]
    print(f"{count}:", *(error(sinc, method) for method in methods))
