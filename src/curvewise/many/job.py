"""What is done to each curve, wherever it runs."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from curvewise._fit import Fit
from curvewise._fitting import fit
from curvewise._threads import in_worker
from curvewise.data.arrays import as_numbers
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.many.capture_warnings import Captured, captured
from curvewise.models.method import Method, check_quantiles
from curvewise.models.registry import DEFAULT, as_method

Curve = dict[str, Any]  # the arguments of `fit` that differ from curve to curve


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    error: str | None = None
    warnings: tuple[tuple[type[Warning], str], ...] = ()


@dataclass(frozen=True)
class Job:
    """`finish(fit, **curve["then"])`, if given, takes the fit's place in the outcome."""

    x_names: tuple[str, ...]
    y_name: str
    method: Method
    options: dict[str, Any] = field(default_factory=dict)  # the rest of `fit`'s
    finish: Callable[..., Any] | None = None

    def run(self, curves: list[Curve], *, in_parallel: bool = True) -> list[Outcome]:
        token = in_worker.set(in_parallel)
        try:
            with captured() as raised:
                return [self._outcome(curve, raised) for curve in curves]
        finally:
            in_worker.reset(token)

    def check(self, longest: Curve) -> None:
        """Refuses, once and at the start, options that no curve could satisfy."""
        options, ramp = self.options, np.arange(1.0, max(len(longest["y"]), 2) + 1)
        try:
            np.random.default_rng(options.get("rng"))
        except (TypeError, ValueError) as error:
            raise InputError(f"rng must be a seed or a NumPy generator: {error}.") from None
        quantile = options.get("quantile")
        ramp = ramp[:2] if quantile is None else ramp
        given: dict[str, Any]
        given = {k: options[k] for k in ("shape", "xscale", "yscale", "sigma") if k in options}
        given |= {k: np.ones(ramp.size) for k in ("sigma_x", "groups") if k in longest | options}
        data = Measurements.of(self._inputs([ramp] * len(self.x_names)), ramp, **given)
        if quantile is not None:
            check_quantiles(as_numbers(quantile, "quantile").ravel().tolist(), self.method, data)

    def warm_cache(self) -> None:
        """Has the samplers compiled and put on disk, so that the workers need not all do it."""
        if len(self.x_names) == 1:
            self.method.warm_cache()
        if "quantile" in self.options:  # which starts from the default's fit
            as_method(DEFAULT).warm_cache()

    def _outcome(self, curve: Curve, raised: Captured) -> Outcome:
        raised.clear()
        try:
            value = self._fit(curve)
            if self.finish:
                value = self.finish(value, **curve["then"])
        except InputError as error:
            return Outcome(error=str(error))
        except Exception as error:  # whatever it is, the other curves go on
            return Outcome(error=f"{type(error).__name__}: {error}")
        return Outcome(value, warnings=tuple(dict.fromkeys(raised)))

    def _fit(self, curve: Curve) -> Fit | list[Fit]:
        options = self.options | {k: v for k, v in curve.items() if k not in ("x", "then")}
        options["rng"] = copy.deepcopy(options.get("rng", 0))  # each curve starts from one state
        options["y"] = {self.y_name: options["y"]}
        return fit(self._inputs(curve["x"]), method=self.method, **options)

    def _inputs(self, columns: list[Any]) -> dict[str, Any]:
        return dict(zip(self.x_names, columns, strict=True))
