"""What a fit found, as records. `views/findings.py` puts them in words."""

from dataclasses import dataclass

from curvewise._types import Array


@dataclass(frozen=True)
class TypicalDraw:
    """What most of the default's draws are made of."""

    draws: int
    terms: dict[str, int]  # the median number of each sort, by its name, where that is not 0
    has_background: bool
    has_more: bool  # most draws have further terms, but of no one sort


@dataclass(frozen=True)
class BinsUsed:
    bins: int
    outliers: int | None  # how many there were, if the fit does not list them all


@dataclass(frozen=True)
class CopiedRows:
    count: int


@dataclass(frozen=True)
class NoiseTraits:
    """How the noise departs from even, independent and normal. A trait that is absent is falsy."""

    quoted_ratio: float | None  # of the scatter to the quoted errors
    power: float | None  # of the curve's height, which the scatter follows
    varies_along_x: bool
    skew: float
    heavy_tailed: bool
    correlation: float  # between neighbours


@dataclass(frozen=True)
class SharedNoise:
    """Neighbours share their noise, as smoothed or resampled readings do."""

    points: float  # that are worth one independent reading


@dataclass(frozen=True)
class RoundedReadings:
    step: float


@dataclass(frozen=True)
class LongTail:
    """The noise is skewed throughout, and all of its tail counts in the mean."""

    skewness: float


@dataclass(frozen=True)
class RepeatsShareError:
    """The readings at one x agree better than those at neighbouring x, as batches do."""

    sites: int  # distinct x


@dataclass(frozen=True)
class FillValues:
    values: tuple[float, ...]


@dataclass(frozen=True)
class TwoBranches:
    """The points lie on two curves, and the fit runs between them."""


@dataclass(frozen=True)
class Misfit:
    """Over this stretch of x, the points lie to one side of the curve."""

    start: float
    stop: float
    score: float  # in standard errors


@dataclass(frozen=True)
class ChainsDisagree:
    r_hat: float


@dataclass(frozen=True)
class SearchUnfinished:
    """The curve has more detail than could be found with the work allowed."""


@dataclass(frozen=True)
class KnotCount:
    typical: Array  # the places of the likeliest number of knots
    low: int  # the ends of the 95% interval for that number
    high: int
    at_limit: bool


@dataclass(frozen=True)
class UnusedInputs:
    """Their names, by the reason."""

    constant: tuple[str, ...] = ()
    copies: tuple[str, ...] = ()
    collinear: tuple[str, ...] = ()
    without_effect: tuple[str, ...] = ()


@dataclass(frozen=True)
class WildCells:
    """By the name of each column that has any: the distinct values whose rows were set aside."""

    values: dict[str, tuple[float, ...]]


@dataclass(frozen=True)
class ShapeConflict:
    """Fitted without the shape, the curve goes the wrong way by `amount` between two `places`; or
    is `amount`, which is negative, at one."""

    amount: float
    places: tuple[float, ...]
    score: float  # in standard errors


@dataclass(frozen=True)
class Remark:
    """A finding of which a saved fit kept only the words."""

    heading: str
    text: str


Finding = (
    BinsUsed
    | CopiedRows
    | NoiseTraits
    | SharedNoise
    | RoundedReadings
    | LongTail
    | RepeatsShareError
    | FillValues
    | TwoBranches
    | Misfit
    | ChainsDisagree
    | SearchUnfinished
    | KnotCount
    | UnusedInputs
    | WildCells
    | ShapeConflict
    | Remark
)
