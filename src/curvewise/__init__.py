"""Bayesian curve fitting: a curve and honest error bars, with no model to pick."""

from curvewise._fit import Fit
from curvewise._fitting import fit, load
from curvewise.exceptions import (
    ConvergenceWarning,
    FitWarning,
    InputError,
    MisfitWarning,
    ShapeWarning,
)
from curvewise.formula.formula import Formula
from curvewise.io.reading import read_table
from curvewise.io.table import Table
from curvewise.many.fits import Fits
from curvewise.many.fitting import fit_many
from curvewise.models import findings
from curvewise.models.adaptive.method import Adaptive
from curvewise.models.linear.polynomial import Line, Polynomial
from curvewise.models.linear.rbf import RBF
from curvewise.models.linear.user_basis import Basis
from curvewise.models.method import Experiment
from curvewise.models.splines.free_knot import FreeKnotSpline
from curvewise.models.splines.knots import Knots
from curvewise.models.splines.piecewise import PiecewisePolynomial
from curvewise.queries.diagnostics import Diagnostics
from curvewise.queries.estimate import Estimate
from curvewise.queries.peaks import Peak

__version__ = "0.1.0"

__all__ = [
    "RBF",
    "Adaptive",
    "Basis",
    "ConvergenceWarning",
    "Diagnostics",
    "Estimate",
    "Experiment",
    "Fit",
    "FitWarning",
    "Fits",
    "Formula",
    "FreeKnotSpline",
    "InputError",
    "Knots",
    "Line",
    "MisfitWarning",
    "Peak",
    "PiecewisePolynomial",
    "Polynomial",
    "ShapeWarning",
    "Table",
    "findings",
    "fit",
    "fit_many",
    "load",
    "read_table",
]
