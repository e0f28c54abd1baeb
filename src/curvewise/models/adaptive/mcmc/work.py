"""A count of the work that a chain does, so that a fit's time is bounded without a clock.

The unit is one multiply-add in a long dot product. Each cost below is in that unit.
"""

from curvewise._jit.compiler import kernel
from curvewise.models.adaptive.mcmc.state import Chain

PER_SECOND = 6e9  # roughly, on one core
CALL = 60  # of any short loop
SHAPE, SPLINE_SUMS, SPLINE_DESIGN, NOISE_SDS, NOISE_PART = 12, 10, 60, 25, 12  # for each point
SOLVE, FACTOR = 16, 180  # for each knot
PROPOSAL = 2000  # drawing a term, and its prior and Bayes factor


@kernel
def spend(chain: Chain, amount: float) -> None:
    chain.status.work += amount


@kernel
def is_spent(chain: Chain) -> bool:
    """Whether the warm-up has used its allowance."""
    return bool(chain.status.work > chain.status.allowance)
