"""Bayesian curve fitting: a curve and honest error bars, with no model to pick."""

from curvewise._base import InputError, ShapeWarning
from curvewise._fit import Fit
from curvewise._fitting import fit, load
from curvewise.data.reading import read_table
from curvewise.data.table import Table
from curvewise.formula.formula import Formula
from curvewise.inference.knot_draws import Knots
from curvewise.many.fits import Fits
from curvewise.many.fitting import fit_many
from curvewise.methods.adaptive import Adaptive
from curvewise.methods.basis import Basis
from curvewise.methods.free_knot import FreeKnotSpline
from curvewise.methods.interface import Experiment
from curvewise.methods.piecewise import PiecewisePolynomial
from curvewise.methods.polynomial import Line, Polynomial
from curvewise.methods.rbf import RBF
from curvewise.queries.estimate import Estimate
from curvewise.queries.peaks import Peak

__version__ = "0.1.0"

__all__ = [
    "RBF",
    "Adaptive",
    "Basis",
    "Estimate",
    "Experiment",
    "Fit",
    "Fits",
    "Formula",
    "FreeKnotSpline",
    "InputError",
    "Knots",
    "Line",
    "Peak",
    "PiecewisePolynomial",
    "Polynomial",
    "ShapeWarning",
    "Table",
    "fit",
    "fit_many",
    "load",
    "read_table",
]
