"""The folder that `--by` saves its fits in."""

import hashlib
import os
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curvewise.cli.outputs import check_distinct
from curvewise.exceptions import InputError
from curvewise.saving.files import check_destination

TABLE = "fits.csv"
_LONGEST = 60
_DRAFTS = ".curvewise-*"
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.I)  # not names of files on Windows


class Folder:
    """Made if need be. Whatever would stop a file from being written is found before any fit."""

    def __init__(self, path: Path, keys: Sequence[Any], source: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"With --by, --save names a folder, but {path} is a file.")
        path.mkdir(parents=True, exist_ok=True)
        self._path = path
        self.paths = [path.absolute() / name for name in file_names(keys)]
        self._before = list(map(_stamp, self.paths))
        self._drafts = set(path.glob(_DRAFTS))
        for file in [path / TABLE, *filter(os.path.lexists, self.paths)]:
            check_distinct(source, file)
            check_destination(file)

    def written(self) -> set[int]:
        """Which fits this run saved, by index. Clears away the drafts of stopped workers."""
        for draft in set(self._path.glob(_DRAFTS)) - self._drafts:
            shutil.rmtree(draft, ignore_errors=True)
        return {j for j, path in enumerate(self.paths) if _stamp(path) != self._before[j]}


def file_names(keys: Sequence[Any]) -> list[str]:
    """A key is its own file's name where that is safe on every system. Otherwise what is safe of
    it is followed by a hash of all of it.

    >>> file_names(["pump-7", "../x"])
    ['pump-7.json', 'x.551622b6f02f9dd1.json']
    """
    texts = ["_".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in keys]
    counts = Counter(text.lower() for text in texts)
    names = []
    for key, text in zip(keys, texts, strict=True):
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:_LONGEST].strip("_-") or "key"
        stem += "_" * bool(_DEVICE.fullmatch(stem))
        if stem != text or counts[text.lower()] > 1:
            parts = list(map(str, key)) if isinstance(key, tuple) else text
            stem += "." + hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
        names.append(f"{stem}.json")
    return names


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None
