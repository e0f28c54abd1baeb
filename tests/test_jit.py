"""The samplers' cache, on a copy of the package with a kernel that compiles in a moment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

import curvewise
from curvewise._jit.entry_point import sources

PACKAGE = Path(curvewise.__file__).parent
KERNEL = """
from curvewise._jit.entry_point import EntryPoint
from curvewise.between import STEP

@EntryPoint
def advance(values):
    values[0] += STEP
"""
USE = "import numpy, curvewise.toy as toy; toy.advance(a := numpy.zeros(1)); print(a[0])"


@pytest.mark.parametrize("module", ["adaptive.mcmc.sweeps", "splines.moves"])
def test_the_key_covers_every_module_that_a_kernel_imports(module):
    module = f"curvewise.models.{module}"
    reached = grimp.build_graph("curvewise", cache_dir=None).find_upstream_modules(module)
    files = {PACKAGE.parent / f"{name.replace('.', '/')}.py" for name in {module, *reached}}
    assert sources(module) == files


def test_a_cache_that_cannot_be_used_leads_to_a_fresh_compile(tmp_path):
    copy, cache = tmp_path / "curvewise", tmp_path / "cache"
    shutil.copytree(PACKAGE / "_jit", copy / "_jit", ignore=shutil.ignore_patterns("__pycache__"))
    files = {"__init__": "", "toy": KERNEL, "between": "from curvewise.far import STEP"}
    for name, text in (files | {"far": "STEP = 1"}).items():
        (copy / f"{name}.py").write_text(text)

    def run():
        """The kernel's answer, and whether it was compiled."""
        env = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        done = subprocess.run(
            [sys.executable, "-c", USE], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return float(done.stdout), "compiling" in done.stderr

    assert run() == (1, True)
    (copy / "far.py").write_text("STEP = 2.0")
    assert run() == (2, True)
    (index,), (code,) = cache.rglob("*.nbi"), cache.rglob("*.nbc")  # the outdated ones are gone
    of_lost_class = index.read_bytes().replace(b"Array", b"Arrow")
    for file, damage in [(index, b""), (index, of_lost_class), (code, code.read_bytes()[:99])]:
        file.write_bytes(damage)
        assert run() == (2, True)
    assert run() == (2, False)
    index.unlink()
    index.mkdir()  # which not even root can read or replace as a file
    assert run() == (2, True)
