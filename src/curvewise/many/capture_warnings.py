"""Gives each thread its own warnings, and BLAS one thread. Both are settings of the whole process,
so the first thread to come makes them and the last to leave undoes them."""

import functools
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

Heard = list[tuple[type[Warning], str]]
_lock = threading.Lock()
_listeners: dict[int, Heard] = {}
_settings = ExitStack()


@contextmanager
def listening() -> Iterator[Heard]:
    with _lock:
        if not _listeners:
            _settings.enter_context(_blas().limit(limits=1, user_api="blas"))
            _settings.enter_context(warnings.catch_warnings(action="always"))
            warnings.showwarning = functools.partial(_hear, warnings.showwarning)
        heard = _listeners[threading.get_ident()] = []
    try:
        yield heard
    finally:
        with _lock:
            del _listeners[threading.get_ident()]
            if not _listeners:
                _settings.close()


def _hear(show: Any, message: Warning | str, category: type[Warning], *where: Any) -> None:
    heard = _listeners.get(threading.get_ident())
    if heard is None:
        show(message, category, *where)
    else:
        heard.append((category, str(message)))


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 (a library must be loaded to be found)
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()
