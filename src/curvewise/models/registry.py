"""Methods by name."""

from dataclasses import fields
from typing import Any

from curvewise.exceptions import InputError
from curvewise.models.adaptive.method import Adaptive
from curvewise.models.linear.polynomial import Line, Polynomial
from curvewise.models.linear.rbf import RBF
from curvewise.models.method import Method
from curvewise.models.splines.free_knot import FreeKnotSpline
from curvewise.models.splines.piecewise import PiecewisePolynomial

DEFAULT = "adaptive"
METHODS: dict[str, Any] = {
    "adaptive": Adaptive,
    "rbf": RBF,
    "line": Line,
    "polynomial": Polynomial,
    "free-knot-spline": FreeKnotSpline,
    "piecewise-polynomial": PiecewisePolynomial,
}


def as_method(method: Method | str) -> Method:
    return method if isinstance(method, Method) else method_named(method)


def method_named(name: str, **settings: object) -> Method:
    kind = METHODS.get(name.lower()) if isinstance(name, str) else None
    if kind is None:
        raise InputError(
            f"There is no method {name!r}. Give one of {', '.join(METHODS)}, "
            "or in Python a settings object such as RBF()."
        )
    unknown = sorted(settings.keys() - {setting.name for setting in fields(kind)})
    if unknown:
        raise InputError(f"The method {name} has no setting {', '.join(unknown)}.")
    return kind(**settings)
