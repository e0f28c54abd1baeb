"""Scores the default on 317 small real data sets that nobody chose for it.

    uv run benchmarks/wild.py [--only drc.ryegrass] [--sheet worst.png]

Prediction is cross-validated in five folds, beside the peers' recorded errors. Steadiness compares
the fits of two seeds at 300 even x. `--sheet` draws both fits of the worst sets.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
from peers import DATA
from scoreboard.scoring import average, folds, geometric_mean, run_product

import curvewise as cw

RECORDED = Path(__file__).with_name("scoreboard") / "peers-wild.json"
RANKED = "mse/mgcv", "moves", "band factor", "overshoot", "band/range"


def data_sets():
    table = np.genfromtxt(DATA / "wild.csv", delimiter=",", names=True, dtype=None, encoding="utf8")
    rows = {name: table[table["set"] == name] for name in dict.fromkeys(table["set"].tolist())}
    return {name: (each["x"], each["y"]) for name, each in rows.items()}


def two_fits(x, y):
    grid, fits = np.linspace(x.min(), x.max(), 300), [cw.fit(x, y, rng=seed) for seed in (0, 1)]
    return grid, np.array([fit(grid) for fit in fits]), np.array([fit.band(grid) for fit in fits])


def measured(x, y, peers):
    ours = [run_product(trial, measured=True) for trial in folds(x, y)]
    best = {key: min(peer.get(key, np.inf) for peer in peers.values()) for key in ours[0]}
    with warnings.catch_warnings(record=True, action="always", category=cw.FitWarning) as warned:
        _, curves, bands = two_fits(x, y)
    widths = bands[:, 1] - bands[:, 0]
    variances = np.mean((widths / 3.92) ** 2, axis=0)
    return {
        "mse/best": average(ours, "mse") / best["mse"],
        "interval/best": average(ours, "interval") / best["interval"],
        "mse/mgcv": average(ours, "mse") / peers["mgcv"]["mse"],
        "coverage": average(ours, "coverage"),
        "moves": np.sqrt(np.mean((curves[0] - curves[1]) ** 2 / variances)),
        "band factor": np.exp(np.abs(np.log(widths[0] / widths[1])).max()),
        "overshoot": max(curves[0].max() - y.max(), y.min() - curves[0].min()) / np.ptp(y),
        "band/range": widths[0].max() / np.ptp(y),
        "warnings": len(warned) / 2,
    }


def draw(sets, file):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(20, 14), layout="tight")
    for (name, (x, y)), ax in zip(sets.items(), figure.subplots(5, 6).flat, strict=False):
        grid, curves, bands = two_fits(x, y)
        for curve, band in zip(curves, bands, strict=True):
            ax.fill_between(grid, *band, alpha=0.2)
            ax.plot(grid, curve)
        ax.plot(x, y, "k.")
        ax.set_title(name)
    figure.savefig(file, dpi=80)


def report(sets, sheet):
    peers, names = json.loads(RECORDED.read_text()), np.array(list(sets))
    rows = [measured(*sets[name], peers[name]) for name in names]
    by = {key: np.nan_to_num([row[key] for row in rows], nan=np.inf) for key in rows[0]}
    worst = {key: np.argsort(-by[key])[:6] for key in RANKED}
    for key, places in worst.items():
        print(f"worst {key}:", ", ".join(f"{names[j]} {by[key][j]:.1f}" for j in places))
    figures = {
        "mse/best": geometric_mean(by["mse/best"].clip(0.1, 10)),
        "interval/best": geometric_mean(by["interval/best"].clip(0.1, 10)),
        "coverage": by["coverage"].mean(),
        "share with mse/mgcv over 1.5": np.mean(by["mse/mgcv"] > 1.5),
        "worst mse/mgcv": by["mse/mgcv"].max(),
        "share whose curve moves 0.5 sd with the seed": np.mean(by["moves"] > 0.5),
        "most that a curve moves, in sd": by["moves"].max(),
        "share whose band doubles somewhere with the seed": np.mean(by["band factor"] > 2),
        "sets whose curve leaves y's range by half of it": np.sum(by["overshoot"] > 0.5),
        "sets with a band over three times y's range": np.sum(by["band/range"] > 3),
        "warnings for each fit": by["warnings"].mean(),
    }
    print("", *(f"{label:52}{value:9.3f}" for label, value in figures.items()), sep="\n")
    if sheet:
        draw({name: sets[name] for places in worst.values() for name in names[places]}, sheet)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", metavar="SET")
    parser.add_argument("--sheet", type=Path)
    options = parser.parse_args()
    if not (DATA / "wild.csv").exists():
        raise SystemExit(f"No wild.csv in {DATA}: see docs/data.md.")
    warnings.simplefilter("ignore")
    every = data_sets()
    report({name: every[name] for name in options.only or every}, options.sheet)
