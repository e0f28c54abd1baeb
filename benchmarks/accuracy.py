"""Scores the default fit beside its peers, on the same samples.

    uv run --group benchmarks benchmarks/accuracy.py truth --recorded
    uv run --group benchmarks benchmarks/accuracy.py real --peers mgcv pygam --only lidar

The boards truth, practice and unseen give the error against known curves; real cross-validates on
measured data. A ratio is curvewise's figure over a peer's: below 1 is better. "best" is whichever
peer did best on that problem, chosen with hindsight.
"""

import argparse
import json
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from peers import DATA
from problems import PRACTICE, UNSEEN
from scoreboard.curves import STANDARD
from scoreboard.scoring import (
    average,
    geometric_mean,
    known_cases,
    measured_cases,
    paired_ratio,
    run_peer,
    run_product,
)
from scoreboard.tools import PEERS, installed

KNOWN = {"truth": STANDARD, "practice": PRACTICE, "unseen": UNSEEN}
REPEATS = 8


def live(case, names):
    return {name: [run_peer(PEERS[name], t, case.measured) for t in case.trials] for name in names}


def record(cases, names, file):
    """Rewrites these peers' errors, and keeps the others'. Times would not carry to another run."""
    results = json.loads(file.read_text()) if file.exists() else {}
    for case in cases:
        for name, rows in live(case, names).items():
            results.setdefault(case.name, {})[name] = [
                {key: float(f"{value:.5g}") for key, value in row.items() if key != "seconds"}
                for row in rows
            ]
        file.write_text(json.dumps(results, separators=(",", ":")) + "\n")
        print("recorded", case.name, flush=True)


def ratios_of(ours, theirs):
    """By score and peer. Our ratio to the best peer is the highest."""
    ratios = {}
    for key in ("mse", "interval", "seconds"):
        by_peer = {name: paired_ratio(ours, rows, key) for name, rows in theirs.items()}
        by_peer["best"] = np.nanmax(list(by_peer.values()))
        ratios |= {f"{key}/{name}": ratio for name, ratio in by_peer.items()}
    return ratios


def compare(cases, answers):
    """`answers(case)` gives each peer's scores on the case's trials."""
    run_product(cases[0].trials[0], cases[0].measured)  # compiles, before anything is timed
    ratios, coverages = defaultdict(list), []
    print(f"{'problem':22}{'mse/best':>9}{'interval/best':>14}{'coverage':>9}{'ms':>8}  best peer")
    for case in cases:
        ours, theirs = [run_product(trial, case.measured) for trial in case.trials], answers(case)
        own = ratios_of(ours, theirs)
        for key, ratio in own.items():
            ratios[key].append(ratio)
        coverages.append(average(ours, "coverage"))
        best = next((name for name in theirs if own[f"mse/{name}"] == own["mse/best"]), "none")
        print(
            f"{case.name:22}{own['mse/best']:9.2f}{own['interval/best']:14.2f}"
            f"{coverages[-1]:9.2f}{1000 * average(ours, 'seconds'):8.1f}  {best}",
            flush=True,
        )
    figures = {key: geometric_mean(row) for key, row in ratios.items() if not np.isnan(row).all()}
    figures["worst mse/best"] = np.nanmax(ratios["mse/best"])
    figures |= {"mean coverage": np.mean(coverages), "lowest coverage": min(coverages)}
    print("\nratios are geometric means over the problems")
    for key, value in figures.items():
        print(f"{key:26}{value:7.3f}")


def cases_of(options):
    if options.board == "real":
        files = sorted([*DATA.glob("curves/*.csv"), *DATA.glob("stopping/*.csv")])
        if not files:
            raise SystemExit(f"No data in {DATA}: see docs/data.md.")
        every = measured_cases(files)
    else:
        every = known_cases(KNOWN[options.board], options.repeats)
    cases = [case for case in every if not options.only or case.name in options.only]
    if unknown := set(options.only) - {case.name for case in cases}:
        raise SystemExit(f"Not on this board: {', '.join(sorted(unknown))}.")
    return cases


def parsed():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("board", choices=[*KNOWN, "real"])
    parser.add_argument("--only", nargs="+", default=[], metavar="PROBLEM")
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=PEERS)
    parser.add_argument("--repeats", type=int, default=REPEATS, choices=range(1, REPEATS + 1))
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--recorded", action="store_true", help="use the peers' recorded errors")
    source.add_argument("--record", action="store_true", help="run the peers and record them")
    return parser.parse_args()


def main(options):
    cases = cases_of(options)
    file = Path(__file__).with_name("scoreboard") / f"peers-{options.board}.json"
    if options.recorded:
        recorded = json.loads(file.read_text()) if file.exists() else {}
        if lacking := [case.name for case in cases if case.name not in recorded]:
            raise SystemExit(f"Nothing is recorded for {lacking[0]}: leave out --recorded.")
        compare(cases, lambda case: {n: recorded[case.name].get(n, []) for n in options.peers})
    elif not (names := installed(options.peers)):
        raise SystemExit("None of these peers is installed.")
    elif options.record:
        record(cases, names, file)
    else:
        compare(cases, lambda case: live(case, names))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(parsed())
