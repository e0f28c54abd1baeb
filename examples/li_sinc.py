"""Figure 1 of Li (2018): SinC at two noise levels, with the paper's settings."""

import matplotlib.pyplot as plt
import numpy as np
from shared import rms, save, sinc

import curvewise as cw

ONE_SD = 0.6827
rng, grid = np.random.default_rng(0), np.linspace(-10, 10, 400)
figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
for ax, noise, beta in zip(axes, (0.1, 0.2), (100, 25), strict=True):
    x = rng.uniform(-10, 10, 100)
    y = rng.normal(sinc(x), noise)
    fit = cw.fit(x, y, method=cw.RBF(n_basis=7, alpha=1e-4, beta=beta))
    ax.fill_between(grid, *fit.interval(grid, ONE_SD), color="0.85", label="± s")
    ax.plot(x, y, ".", label="data")
    ax.plot(grid, sinc(grid), "r", label="sin(x)/x")
    ax.plot(grid, fit(grid), "k--", label="fit")
    ax.set(title=f"noise {noise}, β = {beta}", xlabel="x")
    tuned = cw.fit(x, y, method="rbf")
    print(
        f"noise {noise}: rms error {rms(fit(grid) - sinc(grid)):.3f} at width "
        f"{fit.settings['width']:.2f}; all tuned {rms(tuned(grid) - sinc(grid)):.3f}"
    )
axes[0].legend(frameon=False)
save(figure, "li_sinc.png")
