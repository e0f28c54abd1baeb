"""Runs chains on threads, with progress on a terminal and a prompt stop on Ctrl-C."""

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, Protocol

import numpy as np

from curvewise._jit.cores import crowded
from curvewise.models.adaptive.mcmc.entry import compiled
from curvewise.models.adaptive.mcmc.state import Records

THREADS = 2
_QUIET = 1.5  # seconds before progress is shown


class Run(Protocol):
    @property
    def chain(self) -> Any:
        """Its `status` counts "sweeps", and has a flag to "stop"."""


class Workers(ExitStack):
    """Each stretch of each chain has its own seed, so the number of threads cannot matter."""

    def __init__(
        self, rng: np.random.Generator, first: Run, compiler: Callable[[Any], Any] = compiled
    ) -> None:
        super().__init__()
        self._advance = compiler(first.chain)
        self._rng = rng
        self._pool = self.enter_context(ThreadPoolExecutor(THREADS))
        self._began = time.monotonic()
        self._display: Any = None

    def advance(self, runs: Sequence[Run], plans: Sequence[Records], stage: str) -> None:
        seeds = self._rng.integers(1 << 32, size=len(runs)).tolist()
        if crowded.get():
            for run, plan, seed in zip(runs, plans, seeds, strict=True):
                self._advance(run.chain, plan, seed)
            return
        try:
            jobs = [
                self._pool.submit(self._advance, run.chain, plan, seed)
                for run, plan, seed in zip(runs, plans, seeds, strict=True)
            ]
            while wait(jobs, timeout=0.2).not_done:
                self._show(stage, sum(int(run.chain.status["sweeps"]) for run in runs))
        except BaseException:
            for run in runs:
                run.chain.status["stop"] = True
            raise
        for job in jobs:
            job.result()

    def _show(self, stage: str, sweeps: int) -> None:
        elapsed = time.monotonic() - self._began
        if elapsed < _QUIET or not (sys.stderr and sys.stderr.isatty()):
            return
        if self._display is None:
            from rich.console import Console

            self._display = self.enter_context(Console(stderr=True).status(stage))
        self._display.update(f"{stage}: {sweeps} sweeps, {elapsed:.0f} s")
