"""What a fit found, in words."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from curvewise.data.dates import date_text
from curvewise.data.measurements import Measurements
from curvewise.models import findings
from curvewise.models.method import Result
from curvewise.views.screen import some

DOUBT = "Doubt"  # the heading for chains that disagree, in every release
_MOST_KNOTS = 8  # whose places are listed
_REASONS = (
    "constant",
    "a copy of an earlier input",
    "a combination of earlier inputs",
    "no effect found",
)


def model(result: Result) -> str:
    draw = result.model
    if isinstance(draw, str):
        return draw
    parts = [
        f"{count} {noun}s" if count > 1 else f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
        for noun, count in draw.terms.items()
    ]
    if draw.has_background:
        parts.append("a smooth background")
    elif draw.has_more:
        parts.append(f"{'some curvature' if parts else 'a trend'} of no settled shape")
    typical = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "a constant"
    return f"an average of {draw.draws} likely curves; a typical one is {typical}"


def by_heading(data: Measurements, result: Result) -> dict[str, str]:
    remarks = (remark(data, finding) for finding in result.findings)
    return {heading: text for heading, text in remarks if text}


def remark(data: Measurements, found: findings.Finding) -> tuple[str, str]:
    """A heading, and the words under it."""
    match found:
        case findings.BinsUsed(bins, outliers):
            text = f"{data.count:,} points were fitted as the means of {bins:,} bins"
            return "Bins", text + (f"; {outliers:,} were outliers" if outliers else "")
        case findings.CopiedRows(count):
            return "Copies", f"{count} rows repeat another exactly, and count once"
        case findings.NoiseTraits():
            return "Scatter", "; ".join(_noise(found))
        case findings.SharedNoise(points):
            return "Smoothing", (
                f"about {points:.0f} neighbours are worth one reading, as after smoothing or "
                "resampling, so ripples that short were taken for noise"
            )
        case findings.RoundedReadings(step):
            return "Rounding", f"y moves in steps of {step:.4g}, taken as a smooth curve's rounding"
        case findings.LongTail(skewness):
            return "Long tail", f"the noise's skewness is {skewness:.2g}; its tail is in the mean"
        case findings.RepeatsShareError(sites):
            return "Repeats", f"those at one x share an error, so the {sites} means were fitted"
        case findings.FillValues(values):
            listed = " and ".join(f"{value:.10g}" for value in values)
            return "Fill values", f"{data.y_name} = {listed} was taken to mean no reading"
        case findings.TwoBranches():
            return "Branches", (
                "the points lie on two curves, as in a hysteresis loop; the fit is their midline"
            )
        case findings.Misfit(start, stop, score):
            return "Misfit", (
                f"from {data.x_name} = {_place(data, start)} to {_place(data, stop)} the points "
                f"lie {score:.2g} standard errors from the curve, so do not trust it there"
            )
        case findings.ChainsDisagree(r_hat):
            return DOUBT, (
                f"independent chains ended on different curves (R-hat {r_hat:.2f}), so the data "
                "allow more than one reading; the band spans them"
            )
        case findings.SearchUnfinished():
            return DOUBT, (
                "the curve has more detail than the search had time to find, and the rest was "
                "taken for noise; fit shorter stretches of x"
            )
        case findings.KnotCount():
            return "Knots", _knots(data, found)
        case findings.UnusedInputs():
            pairs = zip(astuple(found), _REASONS, strict=True)
            return "Left out", "; ".join(f"{', '.join(k)} ({why})" for k, why in pairs if k)
        case findings.WildCells(values):
            cells = (f"{k} = {some([f'{x:g}' for x in v])}" for k, v in values.items())
            return "Wild cells", "; ".join(cells) + ": far from the rest, so set aside as outliers"
        case findings.ShapeConflict():
            return "Shape", _conflict(data, found)
        case findings.Remark(heading, text):
            return heading, text


def _noise(noise: findings.NoiseTraits) -> Iterator[str]:
    if noise.quoted_ratio:
        yield f"about {noise.quoted_ratio:.2g} times the quoted errors, which the band allows for"
    if noise.power is not None:
        yield f"grows with the curve's height, to the power {noise.power:.1f}"
    if noise.varies_along_x:
        yield "changes along x"
    if noise.skew:
        yield f"skewed, with the long tail {'above' if noise.skew > 0 else 'below'}"
    if noise.heavy_tailed:
        yield "heavy-tailed"
    if noise.correlation:
        yield f"correlated between neighbours ({noise.correlation:.2f})"


def _knots(data: Measurements, knots: findings.KnotCount) -> str:
    text = f"most likely {knots.typical.size} (95%: {knots.low} to {knots.high})"
    if 0 < knots.typical.size <= _MOST_KNOTS and not data.dated:
        digits = 3 + max(int(np.log10(np.abs(data.x).max() / np.ptp(data.x)) + 0.5), 0)
        text += ", near " + ", ".join(f"{place:.{digits}g}" for place in knots.typical)
    return text + "; that reaches max_knots, so the curve may need more" * knots.at_limit


def _conflict(data: Measurements, conflict: findings.ShapeConflict) -> str:
    where = f"{data.x_name} = " + " and ".join(_place(data, x) for x in conflict.places)
    if data.shape == "positive":
        claim = f"is {conflict.amount:.3g} at {where}"
    else:
        moves = "falls" if data.shape == "increasing" else "rises"
        claim = f"{moves} by {conflict.amount:.3g} between {where}"
    return (
        f"the data contradict shape={data.shape!r}: fitted without it, {data.y_name} "
        f"{claim}, which is {conflict.score:.3g} standard errors. The curve obeys the shape "
        "regardless, so do not trust it or its band there"
    )


def _place(data: Measurements, x: float) -> str:
    """With enough digits to tell it within the range."""
    span = data.x[-1] - data.x[0]
    if data.dated:
        return date_text(x, span / 10)
    return f"{x:.{3 + max(int(np.log10(abs(x) / span + 1)), 0)}g}"
