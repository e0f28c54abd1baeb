"""`Fits`: what `fit_many` returns."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

from curvewise._fit import Fit
from curvewise._types import Indices
from curvewise.many.job import Outcome
from curvewise.many.splitting import Key
from curvewise.views import table
from curvewise.views.facts import Facts


class Fits(Mapping[Key, Fit]):
    """Each key's fit, in order of first appearance. A curve that failed is not among them.

    `failures` has the reason for each of those, and `warnings` what was doubtful about others.
    `rows` has each curve's indices in the table, from 0, and `dropped` the rows without a key.
    """

    def __init__(
        self,
        by: tuple[str, ...],
        outcomes: dict[Key, Outcome],
        rows: dict[Key, Indices],
        dropped: Indices,
    ) -> None:
        self._by = by
        self._fits = {key: each.value for key, each in outcomes.items() if each.error is None}
        self.failures = {key: o.error for key, o in outcomes.items() if o.error is not None}
        self.warnings = {
            key: tuple(text for _, text in o.warnings) for key, o in outcomes.items() if o.warnings
        }
        self.rows, self.dropped = rows, dropped

    def __getitem__(self, key: Key) -> Fit:
        if key in self.failures:
            raise KeyError(f"{key!r} could not be fitted. {self.failures[key]}")
        return self._fits[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __repr__(self) -> str:
        return f"<Fits by {', '.join(self._by)}: {len(self)} fitted, {len(self.failures)} failed>"

    def table(self) -> dict[str, list[Any]]:
        """Columns with a row for each curve, failed or not. Any frame library accepts them."""
        keys, rows = [], []
        for key in self.rows:
            found = self._fits.get(key)
            for fit in found if isinstance(found, list) else [found]:
                figures = table.figures(Facts.of(fit._data, fit._result)) if fit else {}
                keys.append(key)
                rows.append(table.row(figures, self.failures.get(key), self.warnings.get(key, ())))
        return table.columns(self._by, keys, rows)

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Writes the table. Text that a spreadsheet would run or convert gets a leading '."""
        table.write_csv(path, self.table())
