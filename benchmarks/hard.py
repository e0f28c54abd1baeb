"""Scores the default on kinds of data that can mislead it, against their planted truth.

    uv run benchmarks/hard.py [--relatives] [--only rain encoder] [--samples 20] [--first 0]

A sample is wrong if the truth lies over three half-bands from the curve at a tenth of the test
points, or if a false peak has a probability over 0.9. It is vague if its band is five times as
wide as that of a fit told the true law and noise. A kind holds if its coverage is 0.85 or more,
at most 5% of its samples are wrong and 10% vague, and none takes over 5 s of CPU.
"""

import argparse
import time
import warnings
import zlib
from typing import NamedTuple

import numpy as np
from scoreboard.hard_kinds import KINDS
from scoreboard.relatives import RELATIVES

import curvewise as cw


class Score(NamedTuple):
    coverage: float
    wrong: bool
    width: float  # of the band, over the Cramér–Rao limit's
    seconds: float


def sample_of(name, index):
    return (KINDS | RELATIVES)[name](np.random.default_rng([zlib.crc32(name.encode()), index]))


def scored(sample):
    start = time.process_time()
    fit = cw.fit(sample.x, sample.y)
    seconds, at = time.process_time() - start, sample.test_points()
    truth, curve, (lower, upper) = sample.law(at, *sample.theta), fit(at), fit.band(at)
    near = np.abs(truth - curve) <= 3 * np.maximum(upper - curve, curve - lower)
    false_peaks = sum(peak.probability > 0.9 for peak in fit.peaks()) > sample.peaks
    return Score(
        np.mean((lower <= truth) & (truth <= upper)),
        near.mean() <= 0.9 or false_peaks,
        np.mean(upper - lower) / (3.92 * np.mean(sample.limit(at))),
        seconds,
    )


def report(names, indices):
    scored(sample_of("fast-decay", 0))  # compiles, before anything is timed
    print(f"{'kind':18}{'coverage':>9}{'wrong':>7}{'vague':>7}{'width/limit':>12}{'most s':>8}")
    held = 0
    for name in names:
        rows = np.array([scored(sample_of(name, index)) for index in indices])
        coverage, wrong, width, seconds = rows.T
        vague = ~(width <= 5)
        is_right = coverage.mean() >= 0.85 and wrong.mean() <= 0.05
        held += (holds := is_right and vague.mean() <= 0.1 and seconds.max() <= 5)
        print(
            f"{name:18}{coverage.mean():9.2f}{wrong.sum():7.0f}{vague.sum():7}"
            f"{np.median(width):12.2f}{seconds.max():8.1f}{'' if holds else '  fails'}",
            flush=True,
        )
    print(f"{held} of {len(names)} kinds hold")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--relatives", action="store_true", help="the second set of kinds")
    parser.add_argument("--only", nargs="+", choices=KINDS | RELATIVES, metavar="KIND")
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    chosen = options.only or list(RELATIVES if options.relatives else KINDS)
    report(chosen, range(options.first, options.first + options.samples))
