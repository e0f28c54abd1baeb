import subprocess
import sys

import curvewise


def modules_after(imports):
    code = f"import sys, {imports}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_import_loads_no_library_but_numpy_and_scipys_front():
    """Numba, scipy.linalg, matplotlib and the rest would each add tenths of a second."""
    added = modules_after("curvewise") - modules_after("numpy.random, scipy")
    libraries = {name.partition(".")[0] for name in added} - sys.stdlib_module_names
    assert libraries <= {"curvewise", "numpy"}


def test_every_public_name_exists():
    assert all(hasattr(curvewise, name) for name in curvewise.__all__)
