"""Where the public data are, and how to call R."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("CURVEWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def rscript(code, **given):
    """Runs R code that reads the list `given` and sets `answer`. It needs the package jsonlite."""
    script = (
        'given <- jsonlite::fromJSON(file("stdin"));'
        f"invisible(capture.output(suppressMessages({{{code}}})));"
        "cat(jsonlite::toJSON(answer, digits = NA, auto_unbox = TRUE))"
    )
    text = json.dumps(given, default=lambda value: np.asarray(value).tolist())
    done = subprocess.run(
        ["Rscript", "-e", script], input=text, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)
