"""Where the examples find their data and put their pictures."""

import os
import sys
from pathlib import Path

import numpy as np

import curvewise as cw

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("CURVEWISE_DATA", ROOT.parent / "shared" / "data"))


def table(name):
    if not (DATA / name).exists():
        sys.exit(f"This example needs {name} in the folder CURVEWISE_DATA; see docs/data.md.")
    return cw.read_table(DATA / name)


def save(figure, name):
    """Writes into the folder named on the command line, or else the current one."""
    figure.savefig(Path(sys.argv[1] if len(sys.argv) > 1 else ".") / name, dpi=90)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def sinc(x):
    return np.sinc(x / np.pi)
