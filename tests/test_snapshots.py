"""Every kind of fit against what earlier releases saved and answered."""

import functools
import json
import re

import numpy as np
import pytest
import snapshots
from snapshots import CASES, COMMANDS, FIXTURES

import curvewise as cw
from curvewise.saving.files import VERSION

SAMPLED = re.compile("adaptive|quantile|free-knot|piecewise")  # another processor is another seed
SEARCHED = {"derivatives", "integral", "peaks", "solutions"}  # these magnify rounding
fitted = functools.cache(snapshots.fitted)


def kept(path):
    return json.loads(path.read_text())


def assert_matches(found, expected, rel, where=""):
    if found == expected:
        return
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        for key in expected:
            assert_matches(found[key], expected[key], rel, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_matches(*pair, rel, f"{where}[{place}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=rel, abs=rel / 10, nan_ok=True), where
    elif isinstance(expected, str) and re.fullmatch(r"[-\d]+T[:.\d]+Z", expected):
        assert found[:19] == expected[:19], where  # to the second
    else:
        assert found == expected, where


@pytest.mark.parametrize("name", CASES)
def test_a_kept_file_gives_its_old_answers_and_words_and_saves_unchanged(name, tmp_path):
    fit = cw.load(path := snapshots.unpacked(name, tmp_path))
    found = snapshots.answers(name, fit)
    for key, expected in kept(snapshots.saved(name, "answers.json")).items():
        assert_matches(found[key], expected, 1e-4 if key in SEARCHED else 1e-8, key)
    assert snapshots.summary(fit) == kept(FIXTURES / "summaries.json")[name]
    fit.save(tmp_path / "again.json")
    assert_matches(kept(tmp_path / "again.json"), kept(path) | {"version": VERSION}, 1e-12)


@pytest.mark.parametrize("name", CASES)
def test_a_new_fit_agrees_with_the_kept_one(name):
    x, fit = snapshots.places(name)[1:-1], fitted(name)
    curve, sd = np.array(kept(snapshots.saved(name, "answers.json"))["curve"])[:2, 1:-1]
    allowed = 1.0 if SAMPLED.match(name) else 0.01
    assert np.sqrt(np.mean(np.square((fit(x) - curve) / sd))) < allowed
    assert np.abs(np.log(fit.sd(x) / sd)).mean() < allowed / 2


@pytest.mark.parametrize("name", CASES)
def test_saving_changes_no_answer_and_no_word(name, tmp_path):
    (fit := fitted(name)).save(tmp_path / "fit.json")
    loaded, x = cw.load(tmp_path / "fit.json"), snapshots.places(name)
    rebuilt = name.startswith("several") and "line" not in name  # its covariance is not stored
    for ask in (cw.Fit.__call__, cw.Fit.sd, cw.Fit.band, cw.Fit.interval):
        np.testing.assert_allclose(ask(loaded, x), ask(fit, x), rtol=1e-8 * rebuilt)
    assert (repr(loaded), snapshots.summary(loaded)) == (repr(fit), snapshots.summary(fit))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_commands_json_is_as_it_was(command, tmp_path):
    found = snapshots.output(command, tmp_path)
    assert_matches(found, kept(FIXTURES / "commands.json")[command], 1e-4)


def test_every_name_in_the_reference_exists():
    text = (FIXTURES.parents[1] / "docs" / "reference.md").read_text("utf-8")
    names = set(re.findall(r"\b(cw|fit)\.(\w+)", text))
    assert len(names) > 25
    assert [n for owner, n in names if not hasattr(cw if owner == "cw" else cw.Fit, n)] == []
