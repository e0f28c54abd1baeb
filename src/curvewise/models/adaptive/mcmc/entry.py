"""The one compiled function that Python calls, and its cache on disk."""

import hashlib
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numba import njit, typeof
from numba.core import event

from curvewise._jit.compiler import OPTIONS, by_reference
from curvewise.models.adaptive.mcmc import sweeps
from curvewise.models.adaptive.mcmc.state import PLAN, Chain, Records

Advance = Callable[[Chain, Records, int], int]
_ready: list[Advance] = []
_lock = Lock()


def compiled(example: Chain) -> Advance:
    """`advance(chain, plans, seed)`, which runs without the GIL."""
    with _lock:
        if not _ready:
            _ready.append(_compile(example))
    return _ready[0]


class _Announcer(event.Listener):
    """Speaks once if Numba really compiles, and not if it loads from the cache."""

    spoken = False

    def on_start(self, _: event.Event) -> None:
        if not self.spoken:
            print("curvewise is compiling its sampler. This is needed only once.", file=sys.stderr)
        self.spoken = True

    def on_end(self, _: event.Event) -> None:
        pass


def _compile(example: Chain) -> Advance:
    digest = source_digest(_sources())

    def advance(chain: Chain, plans: Records, seed: int) -> int:
        sweeps.run(by_reference(chain), plans, seed)
        return digest

    return compile_cached(advance, example, np.zeros(1, PLAN), 0)


def compile_cached(advance: Callable[..., int], *examples: Any) -> Any:
    """`advance` for arguments like these, from the cache on disk if it is there."""
    try:
        dispatcher = njit(nogil=True, cache=True, **OPTIONS)(advance)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        dispatcher = njit(nogil=True, **OPTIONS)(advance)
    with event.install_listener("numba:compile", _Announcer()):
        dispatcher.compile(tuple(map(typeof, examples)))
    dispatcher.disable_compile()
    return dispatcher


def _sources() -> list[Path]:
    package = Path(__file__).parents[3]
    folders = ("models/adaptive/mcmc", "_jit", "posterior", "basis", "models")
    return [file for folder in folders for file in (package / folder).glob("*.py")]


def source_digest(files: Iterable[Path]) -> int:
    """Numba watches only one file, but its cache's key includes what a function closes over."""
    return int(
        hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:15], 16
    )
