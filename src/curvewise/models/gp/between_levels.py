"""What a response surface cannot know between the three levels of an input.

Some parabola passes through any curve f at the levels a, b and c, and between them it misses by

    f‴(ξ)/6 · (w − a)(w − b)(w − c)

That is 0 at every run, so the data say nothing of its size. It belongs in the band and not the fit.
"""

from dataclasses import replace

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.gp.kernels import bumps
from curvewise.models.gp.posterior import SurfacePosterior
from curvewise.models.gp.prior import BETWEEN_LEVELS
from curvewise.models.gp.training import PARABOLA, Training

_GRID = np.linspace(-1.1, 1.1, 45)  # on which bumps are fitted to that polynomial


def widened(posterior: SurfacePosterior, training: Training) -> SurfacePosterior:
    """With that error in each input of three levels, taking f‴/6 to be a random straight line.
    Its sd is a share of the input's own effect, and the input's bumps carry it."""
    theta, narrow = training.theta, posterior.basis
    inputs = theta.used & (training.levels == PARABOLA)
    sds = BETWEEN_LEVELS * np.hypot(np.exp(theta["slopes"]), np.exp(theta["squares"]))
    basis = replace(narrow, kernel=replace(narrow.kernel, curves=sds * inputs))
    blocks = [_bump_root(np.unique(t)) for t in training.points.t.T[inputs]]
    # The new weights are appended, and then moved to the bumps' place in the basis.
    place, added = narrow.kernel.owners().size, np.arange(len(narrow), len(basis))
    order = np.insert(np.arange(len(narrow)), place, added)
    weights = np.r_[posterior.weights, np.zeros(added.size)][order]
    root = scipy.linalg.block_diag(posterior.covariance_root, *blocks)[order]
    return replace(posterior, basis=basis, weights=weights, root=root, training_set=None)


def _bump_root(levels: Array) -> Array:
    """A square matrix whose first columns weight the bumps to give Π(w − level), and w times it."""
    nodal = np.prod(_GRID[:, None] - levels, axis=1)
    columns = np.linalg.lstsq(bumps(_GRID), np.c_[nodal, _GRID * nodal])[0]
    return np.pad(columns, [(0, 0), (0, len(columns) - columns.shape[1])])
