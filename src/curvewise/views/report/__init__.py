"""A fit as one HTML file that needs nothing else. `page` has the heavy imports."""

import os
from pathlib import Path

from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.method import Result


def check_destination(path: Path) -> None:
    """Fails before a long fit rather than after it."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report's name must end in .html: {path}.")
    if not (folder := path.resolve().parent).is_dir():
        raise InputError(f"There is no folder {path.parent} to put the report in.")
    if path.exists() and not path.is_file():
        raise InputError(f"The report cannot be written to {path}, which is a folder or a device.")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise InputError(f"There is no permission to write {path}.")


def html(data: Measurements, *results: Result) -> str:
    """Several results are quantiles of the same data."""
    from curvewise.views.report import page

    return page.render(data, results)


def save(path: Path, data: Measurements, *results: Result) -> None:
    check_destination(path)
    path.write_bytes(html(data, *results).encode())
