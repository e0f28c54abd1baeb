"""Difference-based estimators: first guesses about the noise, from neighbouring points."""

import numpy as np

from curvewise._types import Array, Flags

MAD_TO_SD = 1.48  # a normal distribution's sd, over its median absolute deviation
_SPIKE, _LEAST_SPREAD = 6, 0.6  # in a window's median distances; the least of those, in noise sds
_SHOULDER, _STRETCH = 4, 12  # a step that is no chance, in noise sds; points that show their noise
_CORRELATED = 1.12, 2.6  # the range of the scatter at a stride of three, over that at one
_MOST_DIFFERENCES, _UNTIED = 1000, 0.8  # that are taken; the share that must be of distinct x
_FEWEST_COPIES, _MOSTLY = 3, 0.7
_MOST_STEPS = 1e3  # between neighbouring y, for them to show a lattice
_TIES = 0.12  # the share of equal neighbours that shows rounding
_FOLLOWS, _STEEPEST = 0.8, 1.3  # the least R² of log sigma on log y, and the greatest slope


def pseudo_residuals(x: Array, y: Array, sds: Array | None = None) -> Array:
    """Each inner point's distance from the line through its neighbours, scaled to the noise
    (Gasser, Sroka and Jennen-Steinmetz 1986)."""
    span = x[2:] - x[:-2]
    share = np.divide(x[1:-1] - x[:-2], span, out=np.full(span.size, 0.5), where=span > 0)
    residual = y[1:-1] - (1 - share) * y[:-2] - share * y[2:]
    if sds is None:
        return residual / np.sqrt(1 + share**2 + (1 - share) ** 2)
    variances = sds[1:-1] ** 2 + (share * sds[2:]) ** 2 + ((1 - share) * sds[:-2]) ** 2
    return residual / np.sqrt(variances + 1e-300)


def noise_guess(x: Array, y: Array) -> float:
    if x.size < 5:
        return float(np.ptp(y))
    sizes = np.abs(pseudo_residuals(x, y))
    return MAD_TO_SD * float(np.partition(sizes, sizes.size // 2)[sizes.size // 2])


def fourth_differences(x: Array, y: Array, stride: int) -> float:
    """The robust sd of fourth divided differences of every stride-th point, scaled to the noise.
    NaN if x has many ties."""
    starts = np.arange(0, x.size - 4 * stride, x.size // _MOST_DIFFERENCES + 1)
    places = starts + stride * np.arange(5)[:, None]
    places = places[:, (np.diff(x[places], axis=0) > 0).all(axis=0)]
    if places.shape[1] < _UNTIED * starts.size:
        return np.nan
    t = (x[places] - x[places[0]]) / (x[places[4]] - x[places[0]])
    weights = 1 / (t[:, None] - t + np.eye(5)[:, :, None]).prod(axis=1)
    differences = (weights * (y[places] - y[places[2]])).sum(axis=0)
    return MAD_TO_SD * float(np.median(np.abs(differences) / np.linalg.norm(weights, axis=0)))


def isolated_spikes(x: Array, y: Array, witnessed: Array) -> Flags:
    """Single points or pairs far from the median of five, without the shoulders of a peak. Each
    distance counts by how well the point is `witnessed`, from 0 to 1."""
    if x.size < 8:
        return np.zeros(x.size, bool)
    padded = np.concatenate([y[4:2:-1], y, y[-4:-6:-1]])
    windows = np.lib.stride_tricks.sliding_window_view(padded, 5)
    distances = np.abs(windows - np.sort(windows, axis=1)[:, 2:3])
    noise = noise_guess(x, y)
    usual = np.maximum(np.sort(distances, axis=1)[:, 2], _LEAST_SPREAD * noise)
    climbs = _climb(y, noise) | _climb(y[::-1], noise)[::-1]
    return (witnessed * distances[:, 2] > _SPIKE * usual) & ~climbs


def _climb(y: Array, noise: float) -> Flags:
    """The first two points, if the curve is on its way to them: a peak that the end has cut off."""
    steps = np.diff(y[:4]) * np.sign(y[1] - y[0])
    return (np.arange(y.size) < 2) & bool(
        steps[1] > _SHOULDER * noise and steps[2] > -_SHOULDER * noise
    )


def quietest_stretch(x: Array, y: Array) -> tuple[float, Array]:
    """The least noise that is plainly seen anywhere, and the y there; or infinity and all of y."""
    count = (x.size - 2) // _STRETCH
    residuals = pseudo_residuals(x, y)[: count * _STRETCH].reshape(count, _STRETCH)
    is_rough = np.mean(residuals[:, 1:] * residuals[:, :-1] < 0, axis=1) > 0.5
    if not is_rough.any():
        return np.inf, y
    sds = np.where(is_rough, np.sqrt(np.mean(residuals**2, axis=1)), np.inf)
    return float(sds.min()), y[sds.argmin() * _STRETCH :][: _STRETCH + 2]


def looks_correlated(x: Array, y: Array) -> bool:
    """Whether the scatter grows with the points' distance, but more slowly than a curve's."""
    near, far = noise_guess(x, y), np.mean([noise_guess(x[j::3], y[j::3]) for j in range(3)])
    return bool(_CORRELATED[0] * near < far < _CORRELATED[1] * near)


def neighbour_correlation(errors: Array) -> float:
    """About zero, not about their mean."""
    return float(errors[1:] @ errors[:-1] / (errors @ errors + 1e-300))


def rounding_step(y: Array) -> float:
    """The step that y is rounded to, if so coarse that neighbours are often equal; else 0."""
    changes = np.abs(np.diff(y))
    if not _TIES * changes.size + 2 < np.sum(changes == 0) < changes.size:
        return 0.0
    return float(np.diff(np.unique(y)).min())


def lattice_step(y: Array) -> float:
    """The least difference between two y, if all the others are whole multiples of it; else 0."""
    gaps = np.diff(np.unique(y))
    if not (gaps.size > 1 and gaps.max() / _MOST_STEPS < gaps.min()):
        return 0.0
    steps = gaps / gaps.min()
    return float(gaps.min()) if np.allclose(steps, steps.round()) else 0.0


def copied_rows(x: Array, y: Array) -> Flags:
    """Repeats that agree exactly, if there are several and either all do, or most do although y
    is not coarse. Taken for fresh measurements, they would prove that there is no noise."""
    repeats = np.r_[False, x[1:] == x[:-1]]
    copies = repeats & np.r_[False, y[1:] == y[:-1]]
    if copies.sum() < max(_FEWEST_COPIES, _MOSTLY * repeats.sum()):
        return np.zeros(x.size, bool)
    is_fine = np.unique(y).size > max(_MOSTLY * np.sum(~copies), 2 * _FEWEST_COPIES)
    return copies & bool(is_fine or copies.sum() == repeats.sum())


def steadied_errors(x: Array, y: Array, sigma: Array) -> tuple[Array, Array]:
    """The quoted errors and the size of y, without the mark of each point's own noise.

    An error worked out from the reading, such as √counts or 5% of it, is smaller where the reading
    fell low, and as a weight it would drag the curve down. So where sigma follows a power of y
    from point to point, it is moved to the y that the neighbours suggest.
    """
    size = np.maximum(np.abs(y), sigma / 2)
    if x.size < 8:
        return sigma, size
    reach = 3 * np.maximum(sigma, np.minimum(_mean_nearby(sigma), 3 * sigma))
    steady = np.clip(_mean_nearby(size), np.maximum(size - reach, size / 3), size + reach)
    of_y, of_sigma = pseudo_residuals(x, np.log(size)), pseudo_residuals(x, np.log(sigma))
    power = of_y @ of_sigma / (of_y @ of_y + 1e-300)
    follows = power * (of_y @ of_sigma) > _FOLLOWS * (of_sigma @ of_sigma) and 0 < power < _STEEPEST
    return sigma * (steady / size) ** power if follows else sigma, steady


def _mean_nearby(values: Array) -> Array:
    """Of a few points on each side, without the point itself."""
    side = np.ones(min(values.size // 20 + 1, 8))
    window = np.r_[side, 0, side]
    return np.convolve(values, window, "same") / np.convolve(np.ones(values.size), window, "same")
