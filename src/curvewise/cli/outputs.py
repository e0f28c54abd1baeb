"""Sends fits where the options say."""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

from curvewise import Fit, InputError
from curvewise.formula.formula import check_language
from curvewise.io.source import FileSource
from curvewise.saving.files import check_destination
from curvewise.views import source, summary
from curvewise.views.facts import DataRange, Facts, as_object
from curvewise.views.plot_data import PlotData
from curvewise.views.screen import Section, as_text


@dataclass(frozen=True)
class Outputs:
    save: Path | None
    picture: Path | None
    page: Path | None
    as_json: bool
    language: str | None
    quantiles: Sequence[float] = ()
    tolerance: float = 1.0
    export: dict[str, Any] = field(default_factory=dict)  # options of `Formula.to`

    def check(self, origin: Path | None = None) -> None:
        """Fails before a long fit rather than after it."""
        check_distinct(origin, *self._files, self.picture, self.page)
        if self.language is not None:
            check_language(self.language)
        for file in self._files:
            check_destination(file)
        if self.picture:
            check_destination(self.picture, "plot")
        if self.page:
            check_destination(self.page, "report")

    def send(self, fits: list[Fit], origin: FileSource | str) -> None:
        """`origin` is the file that was fitted, or words for data that came from none."""
        data, results = fits[0]._data, [fit._result for fit in fits]
        for file, fit in zip(self._files, fits, strict=False):
            fit.save(file)
        if self.picture:
            from curvewise.views import plot

            plot.save(self.picture, PlotData.of(data, results))
        if self.page:
            from curvewise.views.report import page

            self.page.write_bytes(page.render(data, results).encode())
        codes = (
            str(fit.formula(self.tolerance).to(self.language, name=name, **self.export))
            for fit, name in zip(fits, self._functions, strict=True)
            if self.language
        )
        if self.as_json:
            found = [as_object(Facts.of(data, result)) for result in results]
            for each, code in zip(found, codes, strict=False):
                each["formula"] = code
            whole = DataRange.of(data).as_object() | {"quantiles": found} if found[1:] else found[0]
            if not isinstance(origin, str):
                whole |= source.as_object(origin.selection, origin.tally)
            print(json.dumps(whole))
            return
        if isinstance(origin, str):
            heading = [Section("Data", [origin])]
        else:
            heading = list(source.sections(origin.selection, origin.tally))
        first, *others = (summary.sections(data, result) for result in results)
        text = "\n\n".join([as_text(heading + first), *(as_text(each, first) for each in others)])
        print(text, file=sys.stderr if self.language else sys.stdout)  # so code can go to a file
        for code in codes:
            print(code.rstrip("\n"))

    @property
    def _tags(self) -> list[str]:
        """What tells several fits' files and functions apart."""
        return [f"-{quantile}" for quantile in self.quantiles] if self.quantiles[1:] else [""]

    @property
    def _files(self) -> list[Path]:
        if not (save := self.save):
            return []
        return [save.parent / f"{save.stem}{tag}{save.suffix}" for tag in self._tags]

    @property
    def _functions(self) -> list[str]:
        return ["curve" + re.sub(r"\W", "_", tag) for tag in self._tags]


def check_distinct(*paths: Path | None) -> None:
    """No output may replace the data, or another output, under any of its names."""
    for first, second in combinations(filter(None, paths), 2):
        both_exist = first.exists() and second.exists()
        if first.samefile(second) if both_exist else first.resolve() == second.resolve():
            raise InputError(f"Writing {second} would overwrite {first}. Choose another name.")
