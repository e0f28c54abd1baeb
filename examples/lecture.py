"""The straight-line lecture's figures: weight space, lines from the prior, and error bounds."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import multivariate_normal
from shared import save

import curvewise as cw

ALPHA, BETA = 1.0, 25.0
rng, grid = np.random.default_rng(1), np.linspace(-2, 3, 200)
x = rng.uniform(0, 1.5, 8)
y = rng.normal(0.4 + 0.8 * x, BETA**-0.5)
fit = cw.fit(x, y, method=cw.Line(alpha=ALPHA, beta=BETA))
figure, (space, prior, bounds) = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")

intercept, slope = np.meshgrid(*(np.linspace(w - 0.7, w + 0.7, 100) for w in fit.weights))
density = multivariate_normal(fit.weights, fit.covariance).pdf(np.dstack([intercept, slope]))
space.contour(slope, intercept, density, cmap="Blues")
space.plot(*fit.weights[::-1], "k+", label="most probable")
space.plot(0.8, 0.4, "ro", label="true")
space.set(title="Weight space", xlabel="slope", ylabel="intercept")
space.legend(frameon=False)

for c, m in rng.normal(0, ALPHA**-0.5, (25, 2)):
    prior.plot(grid, c + m * grid, color="0.4", lw=0.7)
prior.set(title="Lines from the prior", xlabel="x", ylabel="y")

bounds.plot(x, y, "k.")
bounds.plot(grid, fit(grid))
bounds.fill_between(grid, fit(grid) - fit.sd(grid), fit(grid) + fit.sd(grid), alpha=0.3)
bounds.set(title="Error bounds, ± $σ_y$", xlabel="x", ylabel="y")
save(figure, "lecture.png")
print(fit.summary())
