"""A report's formula: typeset, and as source in each language."""

from dataclasses import dataclass, field

from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.formula.formula import MOST_PARAMETERS, Formula, NoShortFormula
from curvewise.posterior.interface import Posterior
from curvewise.views.report import mathml

_LANGUAGES = ("Python", "C", "Fortran", "JavaScript", "Excel", "LaTeX", "SymPy")
_MOST_TYPESET = 80  # numbers


@dataclass(frozen=True)
class Shown:
    about: str  # where it holds; or why there is none
    formula: Formula | None = None
    pieces: list[str] = field(default_factory=list)  # MathML; none if it is too long to read
    sources: dict[str, str] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)  # for a language that cannot hold it


def shown(data: Measurements, posterior: Posterior) -> Shown:
    try:
        formula = Formula.of(data, posterior, 1.0, MOST_PARAMETERS)
    except NoShortFormula as error:
        return Shown(str(error))
    readable = formula.n_parameters <= _MOST_TYPESET
    pieces = mathml.equation(formula._body, len(data.input_names)) if readable else []
    sources, refusals = {}, {}
    for language in _LANGUAGES:
        try:
            sources[language] = str(formula.to(language))
        except InputError as error:
            refusals[language] = str(error)
    count = formula.n_parameters
    about = (
        f"It has {count} fitted number{'s' * (count != 1)} and holds within the data's range, "
        f"where it is at most {formula.largest_distance:.1f} standard errors from the fit."
    )
    return Shown(about, formula, pieces, sources, refusals)
