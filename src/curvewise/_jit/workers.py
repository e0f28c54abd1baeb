"""Runs chains on threads, with progress on a terminal and a prompt stop on Ctrl-C."""

import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, Protocol

import numpy as np

from curvewise._jit.entry_point import EntryPoint
from curvewise._threads import in_worker

THREADS = 2
_QUIET = 1.5  # seconds before progress is shown


class HasChain(Protocol):
    @property
    def chain(self) -> Any:
        """Its `status` counts "sweeps", and has a flag to "stop"."""


class Workers(ExitStack):
    """Each stretch of each chain has its own seed, so the number of threads cannot matter."""

    def __init__(self, rng: np.random.Generator, advance: EntryPoint) -> None:
        super().__init__()
        self._entry = advance
        self._rng = rng
        self._pool = self.enter_context(ThreadPoolExecutor(THREADS))
        self._began = 0.0  # once compiled
        self._display: Any = None

    def advance(self, runs: Sequence[HasChain], plans: Sequence[Any], stage: str) -> None:
        seeds = self._rng.integers(1 << 32, size=len(runs)).tolist()
        advance = self._entry.compiled(runs[0].chain, plans[0], seeds[0])
        self._began = self._began or time.monotonic()
        if in_worker.get():
            for run, plan, seed in zip(runs, plans, seeds, strict=True):
                advance(run.chain, plan, seed)
            return
        try:
            jobs = [
                self._pool.submit(advance, run.chain, plan, seed)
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
