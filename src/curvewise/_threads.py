"""Holds BLAS to one thread."""

import importlib
from contextlib import AbstractContextManager


def one_thread() -> AbstractContextManager[object]:
    """NumPy and SciPy each bring a pool of BLAS threads. Called in turn on small matrices, the
    pools fight for the cores, and run several times slower than one thread does."""
    import threadpoolctl

    importlib.import_module("scipy.linalg")  # only a library that is loaded can be limited
    return threadpoolctl.threadpool_limits(1, "blas")
