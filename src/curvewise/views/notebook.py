"""A fit as Jupyter shows it. Importing this imports Matplotlib."""

import base64
import html
import io

from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.views import plot, screen, summary
from curvewise.views.plot_data import PlotData

_DPI = 240  # shown at half size, so as to be sharp on a fine screen


def fit_html(data: Measurements, result: Result) -> str:
    """The picture beside the summary, or above it in a narrow window."""
    picture = io.BytesIO()
    plot.save(picture, PlotData.of(data, [result]), _DPI)
    png = picture.getvalue()
    width = int.from_bytes(png[16:20], "big") // 2  # from the PNG's header
    text = screen.as_text(summary.sections(data, result))
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:1em;align-items:flex-start">'
        f'<img src="data:image/png;base64,{base64.b64encode(png).decode()}" width="{width}" '
        'style="max-width:100%;height:auto" alt="The data and the fit">'
        f'<pre style="margin:0">{html.escape(text)}</pre></div>'
    )
