"""The compiled function that Python calls. It is apart from the default's, which need not wait."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from curvewise._jit.compiler import by_reference
from curvewise.models.adaptive.mcmc.entry import compile_cached, source_digest
from curvewise.models.splines import moves
from curvewise.models.splines.state import PLAN, Chain, Records, new_chain


@functools.cache
def compiled() -> Any:
    """`advance(chain, plans, seed)`, which runs without the GIL."""
    here = Path(__file__).parent
    files = [here / f"{name}.py" for name in ("state", "pieces", "evidence", "moves")]
    files += [here.parents[1] / "_jit" / f"{name}.py" for name in ("arithmetic", "compiler")]
    digest, two = source_digest(files), np.zeros(2)

    def advance(chain: Chain, plans: Records, seed: int) -> int:
        moves.run(by_reference(chain), plans, seed)
        return digest

    return compile_cached(advance, new_chain(two, two, 1, two, two, 1), np.zeros(1, PLAN), 0)
