"""The Gaussian algebra of a set of terms, with the weights and the background integrated out.

The Cholesky factor of Φ'C⁻¹Φ + diag(scale⁻²) is kept up to date, where C is the covariance of
background plus noise. Trying a new term then costs one column and its products with the rest.
"""

import math

from curvewise._jit.arithmetic import below, dot, normal
from curvewise._jit.compiler import kernel
from curvewise._types import Array
from curvewise.models.adaptive.mcmc import background, work
from curvewise.models.adaptive.mcmc.columns import evaluate, whiten
from curvewise.models.adaptive.mcmc.state import Chain, Record

Y = -1  # the slot that holds y, and its position


@kernel
def free_terms(chain: Chain) -> int:
    """How many terms follow the fixed ones."""
    return chain.status.size - chain.prior.fixed


@kernel
def any_free(chain: Chain) -> int:
    """The position of one of those, at random."""
    return chain.prior.fixed + below(free_terms(chain))


@kernel
def _member(chain: Chain, position: int) -> int:
    """The slot at a position in the model."""
    return chain.basis.order[position] if position != Y else Y


@kernel
def _multiply(chain: Chain, slot: int, count: int) -> None:
    """The products of a whitened column with itself, y and the first `count` terms."""
    white, products = chain.basis.white, chain.basis.products
    work.spend(chain, (count + 2) * (white.shape[1] + work.CALL))
    for position in range(Y, count + 1):
        other = _member(chain, position) if position < count else slot
        product = dot(white[slot], white[other], white.shape[1])
        products[slot, other] = products[other, slot] = product


@kernel
def _inner(chain: Chain, first: int, second: int) -> float:
    """φ₁'C⁻¹φ₂."""
    products, projection, knots = chain.basis.products, chain.basis.projection, chain.status.knots
    return products[first, second] - dot(projection[first], projection[second], knots)


@kernel
def measure(chain: Chain, slot: int) -> None:
    """Finds the sparsity and quality of a term that is not in the model, and its Cholesky row."""
    basis, size = chain.basis, chain.status.size
    term, own = basis.terms[slot], basis.chol_rows[slot]
    work.spend(chain, (size + 2) * (chain.status.knots + size / 2 + work.CALL))
    sparsity, quality = _inner(chain, slot, slot), _inner(chain, slot, Y)
    for position in range(size):
        other = basis.order[position]
        row = basis.chol_rows[other]
        entry = (_inner(chain, slot, other) - dot(own, row, position)) / row[position]
        own[position] = entry
        sparsity -= entry * entry
        quality -= entry * basis.solved[position]
    grouped = chain.prior.fixed > 1  # then the fixed columns are dependent, and need more guard
    guard = 1e-10 if grouped and size < chain.prior.fixed else 1e-14
    # A negative value shows how large the rounding is, and a pivot below that would amplify it.
    term.sparsity = max(sparsity, -10 * sparsity) + guard * basis.products[slot, slot]
    term.quality = quality


@kernel
def build_column(chain: Chain, slot: int, minus: int, times: float) -> None:
    """Works out and measures a new term; or, if `times` is not 0, a multiple of its difference
    from the term in slot `minus`."""
    basis = chain.basis
    work.spend(chain, work.PROPOSAL + work.SHAPE * chain.points.n)
    evaluate(chain, slot)
    if times != 0:
        values, other = basis.values[slot], basis.values[minus]
        for i in range(values.size):
            values[i] = times * (values[i] - other[i])
    whiten(chain, basis.values[slot], basis.white[slot])
    _multiply(chain, slot, chain.status.size)
    if chain.status.knots:
        background.multiply(chain, slot)
        background.forward_solve(chain, slot)
    measure(chain, slot)


@kernel
def append(chain: Chain, slot: int) -> float:
    """Takes a measured term into the model, at its end. Returns the gain in log evidence."""
    basis, size = chain.basis, chain.status.size
    index = size
    while basis.order[index] != slot:
        index += 1
    basis.order[size], basis.order[index] = slot, basis.order[size]
    term = basis.terms[slot]
    pivot = math.sqrt(term.sparsity + (term.size / term.scale) ** 2)
    basis.chol_rows[slot, size] = pivot
    basis.solved[size] = term.quality / pivot
    basis.counts[term.kind] += 1
    chain.status.size = size + 1
    return 0.5 * basis.solved[size] ** 2 - math.log(pivot * term.scale / term.size)


@kernel
def truncate(chain: Chain, size: int) -> None:
    """Drops the terms from position `size` on."""
    for position in range(size, chain.status.size):
        chain.basis.counts[chain.basis.terms[chain.basis.order[position]].kind] -= 1
    chain.status.size = size


@kernel
def remove(chain: Chain, position: int) -> None:
    """Moves a term to the first free slot, and mends the factor by Givens rotations."""
    order, rows, solved = chain.basis.order, chain.basis.chol_rows, chain.basis.solved
    slot, size = order[position], chain.status.size - 1
    work.spend(chain, (size - position) * (4 * (size - position) + work.CALL))
    for p in range(position, size):
        order[p] = order[p + 1]
        c, s = rows[order[p], p], rows[order[p], p + 1]
        length = math.sqrt(c * c + s * s)
        c, s = c / length, s / length
        for later in range(p + 1, size + 1):
            row = rows[order[later]]
            row[p], row[p + 1] = c * row[p] + s * row[p + 1], c * row[p + 1] - s * row[p]
        a, b = solved[p], solved[p + 1]
        solved[p], solved[p + 1] = c * a + s * b, c * b - s * a
    order[size] = slot
    chain.basis.counts[chain.basis.terms[slot].kind] -= 1
    chain.status.size = size


@kernel
def rewhiten(chain: Chain) -> None:
    """Starts afresh after the noise has changed. `refactor` must follow."""
    basis = chain.basis
    for position in range(Y, chain.status.size):
        slot = _member(chain, position)
        white = basis.white[slot]
        whiten(chain, basis.values[slot], white)
        if position == Y:
            for i in range(chain.points.n):
                white[i] -= chain.noise.latent_shift[i]
        _multiply(chain, slot, max(position, 0))
    chain.status.grid = -1


@kernel
def refactor(chain: Chain, smooth: Record) -> float:
    """Factors the model with this background. Returns log p(y), apart from the noise's |C|."""
    basis, status, size = chain.basis, chain.status, chain.status.size
    knots = chain.prior.cells[smooth.level] + 4 if smooth.order else 0
    status.knots, status.log_det = knots, 0.0
    work.spend(chain, work.PROPOSAL + work.FACTOR * knots)
    if knots:
        grid = 2 * smooth.level + smooth.warp
        if grid != status.grid:
            background.build_design(chain, smooth)
        status.log_det = background.factorise(chain.background, smooth, knots)
        for position in range(Y, size):
            slot = _member(chain, position)
            if grid != status.grid:
                background.multiply(chain, slot)
            background.forward_solve(chain, slot)
        status.grid = grid
    else:
        status.grid = -1  # terms that enter from now on have no sums
    truncate(chain, 0)
    residual_squares = _inner(chain, Y, Y)
    evidence = -0.5 * (residual_squares + status.log_det)
    for position in range(size):
        measure(chain, basis.order[position])
        evidence += append(chain, basis.order[position])
        residual_squares -= basis.solved[position] ** 2
    return evidence if residual_squares > -1 else -math.inf  # unless rounding has won


@kernel
def log_evidence(chain: Chain) -> float:
    """What `refactor` would return, from the factor as it stands."""
    basis = chain.basis
    total = -0.5 * (_inner(chain, Y, Y) + chain.status.log_det)
    for position in range(chain.status.size):
        slot = basis.order[position]
        pivot, term = basis.chol_rows[slot, position], basis.terms[slot]
        total += 0.5 * basis.solved[position] ** 2 - math.log(pivot * term.scale / term.size)
    return total


@kernel
def _remainder(chain: Chain, position: int) -> float:
    """The right-hand side of back substitution: what the later weights leave to explain."""
    basis, total = chain.basis, chain.basis.solved[position]
    for later in range(position + 1, chain.status.size):
        slot = basis.order[later]
        total -= basis.chol_rows[slot, position] * basis.terms[slot].weight
    return total


@kernel
def find_weights(chain: Chain, first: int, draw: bool) -> None:
    """Sets the weights from position `first` on to their posterior mean, or to a draw."""
    basis = chain.basis
    for position in range(chain.status.size - 1, first - 1, -1):
        slot = basis.order[position]
        rest = _remainder(chain, position) + (normal() if draw else 0.0)
        basis.terms[slot].weight = rest / basis.chol_rows[slot, position]


@kernel
def log_weight_density(chain: Chain, first: int) -> float:
    """The posterior density of the weights from position `first` on, up to a constant."""
    basis, total = chain.basis, 0.0
    for position in range(first, chain.status.size):
        slot = basis.order[position]
        pivot, weight = basis.chol_rows[slot, position], basis.terms[slot].weight
        total += math.log(pivot) - 0.5 * (pivot * weight - _remainder(chain, position)) ** 2
    return total


@kernel
def draw_curve(chain: Chain) -> None:
    """A Gibbs step for the weights and the background, which leaves the residuals."""
    basis, knots = chain.basis, chain.status.knots
    residuals, projection, v = chain.noise.residuals, chain.background.coefficients, chain.points.v
    for i in range(v.size):
        residuals[i] = v[i]
    for j in range(knots):
        projection[j] = basis.projection[Y, j]
    find_weights(chain, 0, True)
    for position in range(chain.status.size):
        slot = basis.order[position]
        subtract(residuals, basis.terms[slot].weight, basis.values[slot], v.size)
        subtract(projection, basis.terms[slot].weight, basis.projection[slot], knots)
    if knots:
        background.subtract_draw(chain)


@kernel
def subtract(total: Array, weight: float, values: Array, count: int) -> None:
    for i in range(count):
        total[i] -= weight * values[i]
