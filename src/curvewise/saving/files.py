"""Writes a fit to a JSON file and reads it back. docs/saved-fits.md describes the format."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.method import Result
from curvewise.saving import records
from curvewise.saving.format import FILE
from curvewise.saving.schema import Parsed, parse, require, unparse

FORMAT, VERSION = "curvewise fit", 2
_SUFFIXES = {"plot": (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps"), "report": (".html", ".htm")}


def write_fit(path: str | os.PathLike[str], data: Measurements, result: Result) -> None:
    """Saves a fit. If that fails, any file already at `path` is left as it was."""
    keys = {
        "format": FORMAT,
        "version": VERSION,
        "data": data,
        "result": result,
    }
    contents = unparse(Parsed(FILE, keys), FILE, records.record_of)
    text = json.dumps(contents, allow_nan=False, separators=(",", ":")) + "\n"
    check_destination(Path(path))
    try:
        _replace(Path(path).resolve(), text)
    except OSError as error:  # which would otherwise name the draft, or no file at all
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def read_fit(path: str | os.PathLike[str]) -> tuple[Measurements, Result]:
    """Loads a fit, having checked every field. Nothing in the file is run."""
    try:
        tree = json.loads(Path(path).read_bytes())
        version = _version(tree)
        if version <= VERSION:
            contents = parse(tree, FILE, "")
            return records.built(contents.data), records.built(contents.result)
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a saved fit: {error}.") from None
    raise InputError(
        f"{path} was saved by a newer curvewise, in format version {version}. "
        f"This one reads up to version {VERSION}: upgrade curvewise to load it."
    )


def check_destination(path: Path, what: str = "fit") -> None:
    """Whether a fit, a plot or a report can be written. A caller can so fail before a long fit."""
    if (suffixes := _SUFFIXES.get(what)) and path.suffix.lower() not in suffixes:
        listed = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise InputError(f"The {what}'s name must end in {listed}: {path}.")
    if not (folder := path.resolve().parent).is_dir():
        raise InputError(f"There is no folder {path.parent} to save the {what} in.")
    if path.exists() and not path.is_file():
        raise InputError(f"The {what} cannot be saved as {path}, which is a folder or a device.")
    written = [path] if path.exists() else [folder]
    if what == "fit":  # whose draft is a new file
        written.append(folder)
    if not all(os.access(each, os.W_OK) for each in written):
        raise InputError(f"There is no permission to write {path}.")


def _version(tree: object) -> int:
    header = tree if isinstance(tree, dict) else {}
    require(header.get("format") == FORMAT, f"its format is not {FORMAT!r}")
    version = parse(header.get("version"), int, "version")
    require(version >= 1, "its version is below 1")
    return version


def _replace(path: Path, text: str) -> None:
    """Writes a draft on the same disk, then renames it, which is a single step."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".curvewise-") as folder:
        draft = Path(folder, "draft")
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
