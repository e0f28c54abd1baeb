import os
import sys
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

import curvewise
from curvewise._threads import one_thread
from curvewise.cli import main

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="the `rng` of fits that are given none")


@pytest.fixture(scope="session", autouse=True)
def default_seed(request):
    """Another processor rounds differently, which acts like another seed. So no test may need 0."""
    seed = request.config.getoption("--seed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(curvewise.fit.__kwdefaults__, "rng", seed)
        yield seed


@pytest.fixture(scope="session", autouse=True)
def one_core_each():
    """The tests run in several processes, whose BLAS threads would fight for the cores."""
    with one_thread():
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of public measurements."""
    folder = Path(os.environ.get("CURVEWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public data: set CURVEWISE_DATA (see docs/data.md)")
    return folder


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command line, and gives its output; if it fails, its message."""

    def run(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["curvewise", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        assert bool(stop.value.code) == fails, stop.value.code
        return stop.value.code if fails else capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def cluster():
    """A client of two Dask worker processes on loopback. Use it as `with cluster.as_current():`."""
    distributed = pytest.importorskip("distributed", reason="needs the extra `dask`")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client
