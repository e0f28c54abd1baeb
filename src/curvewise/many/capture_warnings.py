"""Gives each thread its own warnings, and BLAS one thread. Both are settings of the whole process,
so the first thread to come makes them and the last to leave undoes them."""

import functools
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from curvewise._threads import one_thread

Captured = list[tuple[type[Warning], str]]
_lock = threading.Lock()
_by_thread: dict[int, Captured] = {}
_settings = ExitStack()


@contextmanager
def captured() -> Iterator[Captured]:
    with _lock:
        if not _by_thread:
            _settings.enter_context(one_thread())
            _settings.enter_context(warnings.catch_warnings(action="always"))
            warnings.showwarning = functools.partial(_record, warnings.showwarning)
        raised = _by_thread[threading.get_ident()] = []
    try:
        yield raised
    finally:
        with _lock:
            del _by_thread[threading.get_ident()]
            if not _by_thread:
                _settings.close()


def _record(show: Any, message: Warning | str, category: type[Warning], *where: Any) -> None:
    raised = _by_thread.get(threading.get_ident())
    if raised is None:
        show(message, category, *where)
    else:
        raised.append((category, str(message)))
