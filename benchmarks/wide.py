"""Times every feature at each size, with peak memory, beside its fastest peer. Linux only.

uv run --group benchmarks benchmarks/wide.py
uv run --group benchmarks benchmarks/wide.py "^ask" sigma_x --sizes 1000 --profile
"""

import argparse
import contextlib
import cProfile
import multiprocessing
import os
import re
import signal
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from features import FEATURES
from timing import measure

SIZES = (30, 1000, 100_000)
MOST_RUNS = 9


def warm_up(feature, folder):
    """Loads what the feature's functions need. A command pays for that each time."""
    for job in feature(40, np.random.default_rng(0), folder).values():
        if callable(job):
            job()


def runs(feature, n, options, folder):
    """The measurements of each contestant. They take turns, each time on new input."""
    rng, found = np.random.default_rng([options.seed, n]), {}
    deadline = time.perf_counter() + options.seconds
    for _ in range(MOST_RUNS):
        for name, job in feature(n, rng, folder).items():
            found.setdefault(name, []).append(measure(job))
        if time.perf_counter() > deadline:
            break
    return found


def figures(found):
    medians = {name: np.median(rows, axis=0) for name, rows in found.items()}
    seconds, cpu, memory = medians.pop("curvewise")
    text = f"{1000 * seconds:10.1f}{1000 * cpu:10.1f}{memory / 1e6:7.0f}"
    if not medians:
        return text
    name = min(medians, key=lambda name: medians[name][0])
    theirs, _, memory = medians[name]
    return f"{text}{seconds / theirs:8.2f}  {name}, {1000 * theirs:.1f} ms, {memory / 1e6:.0f} MB"


def cell(feature, n, options, folder):
    os.setpgrp()  # so that a command that overruns is stopped with it
    warm_up(feature, folder)
    print(figures(runs(feature, n, options, folder)), flush=True)
    if options.profile:
        job = feature(n, np.random.default_rng([options.seed, n]), folder)["curvewise"]
        if callable(job):
            with cProfile.Profile() as profile:
                job()
            profile.print_stats("cumulative")


def within_limit(feature, n, options):
    """Runs a cell in a process of its own. Returns whether it finished."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = (feature, n, options, Path(folder))
        process = multiprocessing.get_context("fork").Process(target=cell, args=arguments)
        process.start()
        try:
            process.join(options.limit)
            code = process.exitcode
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.join()
    if code != 0:
        print(f"  stopped after {options.limit:g} s" if code is None else "  failed", flush=True)
    return code == 0


def parsed():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", help="regular expressions for the features' names")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--seconds", type=float, default=0.3, help="repeat a cell for this long")
    parser.add_argument("--limit", type=float, default=15, help="stop a cell after this long")
    parser.add_argument("--seed", type=int, default=int(time.time()))
    parser.add_argument("--profile", action="store_true", help="profile the library's cells")
    options = parser.parse_args()
    options.names = [name for name in FEATURES if re.search("|".join(options.patterns), name)]
    if not options.names:
        parser.error(f"no such feature. There are: {'; '.join(FEATURES)}")
    return options


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    options, finished = parsed(), []
    with tempfile.TemporaryDirectory() as folder:  # compiles, outside any cell's limit
        for name in ("fit adaptive", "fit free-knot-spline", "fit quantile", "fit groups"):
            FEATURES[name](40, np.random.default_rng(0), Path(folder))["curvewise"]()
    print(f"seed {options.seed}")
    print(f"{'feature':30}{'points':>9}{'ms':>10}{'CPU ms':>10}{'MB':>7}{'ratio':>8}  fastest peer")
    for name in options.names:
        for n in [0] if name.startswith("start") else options.sizes:
            print(f"{name:30}{n or '':9}", end="", flush=True)
            finished.append(within_limit(FEATURES[name], n, options))
    raise SystemExit(not all(finished))
