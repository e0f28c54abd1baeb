"""The compiled functions that Python calls, and their cache on disk."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from numba import njit, typeof
from numba.core.caching import FunctionCache

from curvewise._jit.compiler import OPTIONS

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^ *(?:from (curvewise\S*) )?import (\([^)]*\)|.*)", re.M)


class EntryPoint:
    """A function that runs without the GIL. It is compiled once, for its first arguments."""

    def __init__(self, function: Callable[..., None]) -> None:
        self._function, self._lock = function, Lock()
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any) -> None:
        self.compiled(*arguments)(*arguments)

    def compiled(self, *examples: Any) -> Callable[..., None]:
        with self._lock:
            if self._dispatcher is None:
                dispatcher = njit(nogil=True, **OPTIONS)(self._function)
                try:
                    dispatcher._cache = _Cache(self._function)
                except RuntimeError:  # neither the package's folder nor the user's is writable
                    _announce()
                dispatcher.compile(tuple(map(typeof, examples)))
                dispatcher.disable_compile()
                self._dispatcher = dispatcher
        return self._dispatcher


class _Cache(FunctionCache):
    """Numba watches only the function's own file, and trusts what it finds. Here the files' names
    hold a digest of all the source that it can reach, and any that cannot be used is a miss."""

    def __init__(self, function: Any) -> None:
        text = b"".join(file.read_bytes() for file in sorted(sources(function.__module__)))
        self._digest, self._stem = hashlib.sha256(text).hexdigest()[:16], function.__name__
        function.__qualname__ = f"{self._stem}_{self._digest}"
        super().__init__(function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = None
        try:
            found = super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
        if found is None:
            _announce()
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)
            for file in Path(self.cache_path).glob(f"*.{self._stem}_*.nb[ic]"):
                if self._digest not in file.name:
                    file.unlink()


def sources(module: str) -> set[Path]:
    """The module's file, and those of all the package's modules that it imports, at any depth."""
    found: set[Path] = set()
    waiting = [module]
    while waiting:
        file = _ROOT / f"{(name := waiting.pop()).replace('.', '/')}.py"
        if name.startswith("curvewise.") and file not in found and file.is_file():
            found.add(file)
            for parent, names in _IMPORT.findall(file.read_text("utf-8")):
                waiting += [parent] * bool(parent)
                waiting += [f"{parent}.{k}".lstrip(".") for k in re.findall(r"\w[\w.]*", names)]
    return found


def _announce() -> None:
    print("curvewise is compiling its sampler. This is needed only once.", file=sys.stderr)
