"""Who may use the cores."""

import functools
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

in_worker = ContextVar("in_worker", default=False)  # other fits have the other cores


def one_thread() -> AbstractContextManager[object]:
    """NumPy and SciPy each bring a pool of BLAS threads. Called in turn on small matrices, the
    pools fight for the cores, and run several times slower than one thread does."""
    return _pools().limit(limits=1, user_api="blas")


@functools.cache
def _pools() -> Any:
    import scipy.linalg  # noqa: F401 (a library must be loaded to be found)
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()
