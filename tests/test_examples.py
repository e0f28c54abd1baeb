import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["lecture", "li_sinc", "li_nist", "li_stopping"])
def test_example_draws_its_figure(name, tmp_path, monkeypatch, request):
    if name in ("li_nist", "li_stopping"):
        request.getfixturevalue("data")
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path)])
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    pyplot.close("all")
    assert (tmp_path / f"{name}.png").stat().st_size > 10_000
