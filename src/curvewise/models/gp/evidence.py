"""The marginal likelihood of the hyperparameters, and its maximisation (type II MAP).

With K the covariance of the values v, −log p(v) = ½ v'K⁻¹v + ½ log|K| + constant, and its change
is Σ W∘dK, where W = ½(K⁻¹ − αα') and α = K⁻¹v (Rasmussen and Williams 2006, section 5.4).
Many points are cut into blocks, which are taken to be independent.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.models.gp import prior
from curvewise.models.gp.kernels import SumKernel, input_warp, profile
from curvewise.models.gp.prior import Hyperparameters, Values
from curvewise.models.gp.quadratic import QuadraticKernel

_MEMORY = 30  # the steps that L-BFGS remembers
_PATIENCE, _GAIN, _GAIN_A_POINT = 4, 0.2, 5e-4  # it stops once so many steps gain less than this
_MOST_REFUSALS = 3  # inputs that prove to be needed, before no more are tried without


@dataclass(frozen=True)
class ScaledPoints:
    t: Array  # the inputs, before they are warped
    v: Array
    quoted: Array  # zeros if no errors were quoted
    groups: Indices
    heights: Array  # what the noise grows with

    def take(self, rows: Indices) -> Self:
        return replace(self, **{name: column[rows] for name, column in vars(self).items()})


class Evidence:
    """`cost` is −log p(v), up to a constant. Raises LinAlgError if K is singular to rounding."""

    def __init__(self, theta: Hyperparameters, points: ScaledPoints) -> None:
        self.theta, self.points, self.kernel = theta, points, SumKernel.of(theta)
        self.w = w = input_warp(points.t, theta["warps"])[0]
        self.columns = self.kernel.features(w)
        self.profiles = [profile(part.profile, part.squares(w, w), 1) for part in self.kernel.ard]
        matrix = self.columns @ self.columns.T
        for part, (values, _) in zip(self.kernel.ard, self.profiles, strict=True):
            matrix += part.amplitude**2 * values
        self.quadratic = QuadraticKernel.of(theta)
        if self.quadratic:
            matrix += self.quadratic.covariance(w)
        self.bias = float(np.exp(2 * theta["bias"][0]))
        if self.bias:
            matrix += self.bias * np.equal.outer(points.groups, points.groups)
        self.excess = theta.excess_sd(points.heights) ** 2
        diagonal = np.einsum("ii->i", matrix)
        diagonal += self.excess + points.quoted**2 + 1e-12 * diagonal
        self.factor = scipy.linalg.cholesky(matrix.T, True, overwrite_a=True, check_finite=False)
        self.alpha = scipy.linalg.cho_solve((self.factor, True), points.v, check_finite=False)
        self.cost = float(self.alpha @ points.v / 2 + np.log(self.factor.diagonal()).sum())

    def precision(self) -> Array:
        half = scipy.linalg.lapack.dpotri(self.factor, lower=True)[0]
        whole = half + half.T
        np.fill_diagonal(whole, half.diagonal())
        return whole

    def gradient(self) -> Values:
        twice = self.precision() - np.outer(self.alpha, self.alpha)  # 2W
        found = {name: np.zeros(value.size) for name, value in self.theta.values.items()}
        by_w = self._feature_gradient(twice, found) + self._ard_gradient(twice, found)
        if self.quadratic:
            by_log, moved = self.quadratic.gradient(self.w, twice)
            found, by_w = found | by_log, by_w + moved
        t, warps, step = self.points.t, self.theta["warps"], 1e-5
        moves = (input_warp(t, warps + step)[0] - input_warp(t, warps - step)[0]) / (2 * step)
        found["warps"] = (by_w * moves).sum(axis=0)
        by_noise = twice.diagonal() * self.excess
        found["noise"][0], found["growth"][0] = by_noise.sum(), by_noise @ self.points.heights
        if self.bias:
            groups = self.points.groups
            found["bias"][0] = self.bias * twice[np.equal.outer(groups, groups)].sum()
        return found

    def _feature_gradient(self, twice: Array, found: Values) -> Array:
        """Fills in `found`, and returns the gradient with respect to w."""
        kernel, by_column = self.kernel, twice @ self.columns
        by_sd = (by_column * self.columns).sum(axis=0)
        first, straight, curved = int(kernel.constant > 0), kernel.slopes > 0, kernel.curves > 0
        last = first + straight.sum()
        found["slopes"][straight] = by_sd[first:last]
        found["curves"][curved] = by_sd[last:].reshape(-1, prior.BUMP_CENTRES.size).sum(axis=1)
        owned = np.equal.outer(kernel.owners(), np.arange(self.w.shape[1]))
        return (by_column * kernel.features(self.w, 1)) @ owned.astype(float)

    def _ard_gradient(self, twice: Array, found: Values) -> Array:
        by_w, w = np.zeros_like(self.w), self.w
        for part, (values, slopes) in zip(self.kernel.ard, self.profiles, strict=True):
            pairs = twice * slopes
            own = pairs.sum(axis=1)[:, None] * w - pairs @ w
            own *= 2 * (part.amplitude * part.inverse_lengths) ** 2
            total = np.einsum("ij,ij->", twice, values)
            found["amplitudes"][prior.PROFILES.index(part.profile)] = part.amplitude**2 * total
            found[part.profile] = (own * w).sum(axis=0)
            by_w += own
        return by_w


def optimised(start: Hyperparameters, blocks: list[ScaledPoints], steps: int) -> Hyperparameters:
    """After at most so many steps of L-BFGS up the log evidence plus the log hyperprior."""
    names, quoted = start.free, float(np.median(blocks[0].quoted))
    whole, sizes = np.concatenate([start[k] for k in names]), [start[k].size for k in names]
    bounds = np.repeat([prior.HYPERPRIORS[name].bounds for name in names], sizes, axis=0)
    free, least_gain = np.isfinite(whole), _GAIN + _GAIN_A_POINT * sum(b.v.size for b in blocks)
    costs: list[float] = []

    def unpacked(values: Array) -> Hyperparameters:
        filled = whole.copy()
        filled[free] = values
        return start.having(
            **dict(zip(names, np.split(filled, np.cumsum(sizes)[:-1]), strict=True))
        )

    def objective(values: Array) -> tuple[float, Array]:
        theta = unpacked(values)
        parts = [theta.penalty(), theta.occam_penalty(quoted)]
        for block in blocks:
            evidence = Evidence(theta, block)
            parts.append((evidence.cost, evidence.gradient()))
        slope = [sum(each.get(name, 0) for _, each in parts) for name in names]
        return sum(cost for cost, _ in parts), np.hstack(slope)[free]

    def stop_if_settled(intermediate_result: "scipy.optimize.OptimizeResult") -> None:
        costs.append(intermediate_result.fun)
        if len(costs) > _PATIENCE and costs[-1 - _PATIENCE] - costs[-1] < least_gain:
            raise StopIteration

    best = scipy.optimize.minimize(
        objective,
        whole[free],
        jac=True,
        method="L-BFGS-B",
        bounds=bounds[free],
        callback=stop_if_settled,
        options={"maxiter": steps, "maxfun": 2 * steps, "maxcor": _MEMORY},
    )
    return replace(unpacked(best.x), cost=float(best.fun))


def loo_error(theta: Hyperparameters, blocks: list[ScaledPoints]) -> float:
    """The squared error of each point's prediction from the rest of its block: Σ (αᵢ / K⁻¹ᵢᵢ)²."""
    fits = (Evidence(theta, block) for block in blocks)
    return sum(float(np.square(fit.alpha / fit.precision().diagonal()).sum()) for fit in fits)


def pruned(theta: Hyperparameters, blocks: list[ScaledPoints]) -> Hyperparameters:
    """Backward elimination of the inputs that add next to nothing to the evidence."""

    def cost(inputs: Indices) -> float:
        return sum(Evidence(theta.without(inputs), block).cost for block in blocks)

    relevance = np.max([theta[name] for name in prior.POOLED if name in theta.free], axis=0)
    order = relevance.argsort()[np.isinf(relevance).sum() : -1]
    gone, last, refusals = order[:0], cost(order[:0]), 0
    for each in order:
        if (new := cost(np.append(gone, each))) < last + prior.PER_INPUT:
            gone, last = np.append(gone, each), new
        elif (refusals := refusals + 1) == _MOST_REFUSALS:
            break
    return theta.without(gone)
