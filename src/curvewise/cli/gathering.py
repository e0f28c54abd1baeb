"""From a file's name to the measurements in it, and an account of where they came from."""

from dataclasses import dataclass
from typing import Any

from curvewise.cli.source import select
from curvewise.data.measurements import Measurements
from curvewise.data.reading import read_table
from curvewise.data.table import Table
from curvewise.views.summary import Row


@dataclass(frozen=True)
class Gathered:
    data: Measurements
    rows: list[Row]  # for the summary
    facts: dict[str, Any]  # for JSON
    table: Table | None = None


def gather(
    file: str,
    reading: dict[str, Any],
    columns: dict[str, Any],
    options: dict[str, Any],
    *,
    reduce: bool,
) -> Gathered:
    """The arguments of `read_table`, `select` and `Measurements.of`. With `reduce`, long columns
    are best reduced to bins."""
    table = read_table(file, **reading)
    selection = select(table, **columns)
    return Gathered(selection.measurements(**options), selection.rows(), selection.facts(), table)
