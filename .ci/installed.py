"""Checks on the curvewise that this Python has. `packaging` names the ones to run."""

import json
import subprocess
import sys
import tempfile
from importlib import metadata, util
from pathlib import Path

import numpy as np

import curvewise

FILES = ("peak.csv", "peak.parquet", "peak.xlsx")
CENTRE = 3.2


def command(*words):
    program = Path(sys.executable).with_name("curvewise")
    return subprocess.run([program, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def write():
    """One planted peak, in each format."""
    import pandas

    x = np.linspace(0, 8, 150)
    y = 1 + 2 * np.exp(-2 * (x - CENTRE) ** 2) + np.random.default_rng(1).normal(0, 0.05, x.size)
    frame = pandas.DataFrame({"energy": x, "counts": y})
    for name, writer in zip(FILES, (frame.to_csv, frame.to_parquet, frame.to_excel), strict=True):
        writer(name, index=False)


def use():
    """The demo runs, the peak is found in each file, and a plot and a report are written."""
    assert Path(curvewise.__file__).is_relative_to(Path.cwd()), curvewise.__file__
    assert curvewise.__version__ == metadata.version("curvewise")
    assert "Formula" in command("demo")
    for name in FILES:
        (peak,) = json.loads(command("fit", name, "--json"))["peaks"]
        assert abs(peak["position"]["value"] - CENTRE) < 0.02, (name, peak)
    with tempfile.TemporaryDirectory() as folder:
        plot, report = Path(folder, "fit.png"), Path(folder, "fit.html")
        command("fit", FILES[0], "--plot", plot, "--report", report)
        assert plot.read_bytes().startswith(b"\x89PNG")
        assert "energy" in report.read_text(encoding="utf-8")


def bare():
    """No extra came uninvited, and the estimator names the one that it needs."""
    assert not any(map(util.find_spec, ("sklearn", "dask", "distributed")))
    run = subprocess.run([sys.executable, "-c", "import curvewise.sklearn"], capture_output=True)
    assert b"curvewise[sklearn]" in run.stderr.splitlines()[-1], run.stderr


def bounds():
    """Each library is at its declared bound, which the resolver may otherwise pass silently."""
    from packaging.requirements import Requirement
    from packaging.version import Version

    for needed in map(Requirement, metadata.requires("curvewise")):
        (bound,) = (each.version for each in needed.specifier if each.operator == ">=")
        found = metadata.version(needed.name)
        assert Version(found) == Version(bound), f"{needed} was resolved to {found}"


for check in sys.argv[1:]:
    {"write": write, "use": use, "bare": bare, "bounds": bounds}[check]()
