import copy
import json
import os
import subprocess
import sys
import zlib
from functools import cache, reduce
from operator import getitem, or_
from pathlib import Path

import numpy as np
import pytest

import curvewise as cw
from curvewise.saving import schema
from curvewise.saving.files import VERSION
from curvewise.saving.format import FILE

FIXTURES = Path(__file__).parent / "fixtures"
KINDS = ["line", "rbf", "adaptive"]
X = np.linspace(1, 9, 60)
Y = 3 + np.sin(X) + np.random.default_rng(0).normal(0, 0.1, X.size)


def answers(fit, x):
    return np.vstack([fit(x), fit.sd(x), fit.band(x), fit.interval(x)])


def contents(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


@pytest.fixture
def file(tmp_path):
    return tmp_path / "fit.json"


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize(
    "method", ["adaptive", "rbf", cw.RBF(30, alpha=1, beta=50), "line", cw.Polynomial(6)]
)
def test_a_loaded_fit_is_identical(method, scale, file):
    fit = cw.fit(np.r_[X, 5], np.r_[Y, np.nan], method=method, xscale=scale, yscale=scale)
    fit.save(file)
    loaded = cw.load(str(file))
    for x in ([4.2], np.r_[np.linspace(-3, 15, 50), np.nan]):
        np.testing.assert_array_equal(answers(loaded, x), answers(fit, x))
    np.testing.assert_array_equal(loaded.draws(X, 3), fit.draws(X, 3))
    assert (loaded.summary(), json.dumps(loaded.settings)) == (
        fit.summary(),
        json.dumps(fit.settings),
    )


def test_the_json_is_strict_even_where_numbers_overflow(file):
    fit = cw.fit(X, 1e200 * Y, method="line")
    fit.save(file)
    json.loads(file.read_text(), parse_constant=pytest.fail)
    assert np.isinf(fit.covariance).any()
    np.testing.assert_array_equal(cw.load(file).covariance, fit.covariance)


@pytest.mark.parametrize("name", [*KINDS, "experiments", "several"])
def test_kept_files_give_their_old_answers_and_save_unchanged(name, file):
    fit, expected = cw.load(FIXTURES / f"{name}.json"), contents(f"{name}.expected")
    np.testing.assert_allclose(answers(fit, expected["x"]), expected["answers"], rtol=1e-9)
    assert fit.outliers.tolist() == expected["outliers"]
    fit.save(file)
    assert json.loads(file.read_text()) == contents(name) | {"version": VERSION}


def test_shapes_are_stored_by_name(file):
    cw.fit(X, Y, method=cw.RBF(2)).save(file)
    terms = json.loads(file.read_text())["result"]["posterior"]["features"]
    assert terms["shapes"] == ["constant", "line", "gaussian", "gaussian"]


def test_predicting_needs_no_compiler():
    code = (
        "import sys, curvewise.cli as cli;"
        "cli.app(['predict', sys.argv[1], '--at', '4'], standalone_mode=False);"
        "sys.exit('numba' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, FIXTURES / "adaptive.json"], capture_output=True
    )
    assert done.returncode == 0
    assert b"curve" in done.stdout


def test_a_users_own_functions_cannot_be_saved(file):
    with pytest.raises(cw.InputError, match="own Basis functions cannot be saved"):
        cw.fit(X, Y, method=cw.Basis([np.sin])).save(file)
    assert not file.exists()


def test_a_failed_save_leaves_the_old_file(file, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    file.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*fit\.json"):
        cw.fit(X, Y, method="line").save(file)
    assert (file.read_text(), list(file.parent.iterdir())) == ("old", [file])


def test_saving_follows_a_link_and_keeps_permissions(file, tmp_path):
    file.touch(0o600)
    (link := tmp_path / "link.json").symlink_to(file)
    cw.fit(X, Y, method="line").save(link)
    assert link.is_symlink()
    assert (file.stat().st_mode & 0o777, cw.load(file).weights.size) == (0o600, 2)


@pytest.mark.parametrize(
    "text", [b"", b"x,y\n1,2", b"[]", b"{}", b"\x80\x04\x95", b"[" * 10**5], ids=range(6)
)
def test_other_files_are_refused(text, file):
    file.write_bytes(text)
    with pytest.raises(cw.InputError, match="not a saved fit"):
        cw.load(file)


def test_a_truncated_file_is_refused(file):
    file.write_bytes((FIXTURES / "rbf.json").read_bytes()[:-20])
    with pytest.raises(cw.InputError, match=r"fit\.json is damaged"):
        cw.load(file)


def test_a_later_version_is_called_newer_whatever_it_holds(file):
    file.write_text(json.dumps({"format": "curvewise fit", "version": 3, "unheard of": [1]}))
    with pytest.raises(cw.InputError, match=r"newer curvewise.*upgrade"):
        cw.load(file)


def keys_of(kind, seen, version):
    """Every record's keys and their kinds in that version, as text."""
    if isinstance(kind, schema.Record):
        if kind in seen:
            return str(seen.index(kind))
        seen.append(kind)
        kind = {k: each for k, each in kind.keys.items() if getattr(each, "since", 1) <= version}
    if isinstance(kind, dict):
        return "{" + ",".join(f"{k}:{keys_of(v, seen, version)}" for k, v in kind.items()) + "}"
    if isinstance(kind, tuple):
        return repr(tuple(text for text in kind if getattr(text, "since", 1) <= version))
    if isinstance(kind, schema.Numbers):
        return repr((kind.shape, kind.finite, kind.whole))
    inner = getattr(kind, "kind", getattr(kind, "item", None))
    if inner is None:
        return repr(kind)
    return f"{type(kind).__name__}({keys_of(inner, seen, version)})"


@pytest.mark.parametrize(("version", "digest"), [(1, 3711052549), (2, 1019793754)])
def test_released_formats_are_frozen(version, digest):
    """If this fails, leave that format as it was, and add a version: see docs/saved-fits.md."""
    assert zlib.crc32(keys_of(FILE, [], version).encode()) == digest


def with_value(tree, path, value):
    """A copy of `tree` with one value replaced."""
    if not path:
        return value
    changed = copy.copy(tree)
    changed[path[0]] = with_value(tree[path[0]], path[1:], value)
    return changed


POSTERIOR = ("result", "posterior")
CURVES = (*POSTERIOR, "curves")


@pytest.mark.parametrize(
    ("name", "path", "value", "cause"),
    [
        ("line", ["version"], 3, "newer curvewise, in format version 3"),
        ("line", ["version"], True, "version should be a whole number"),
        ("line", ["data", "x", 3], 99.0, "x must be sorted"),
        ("line", ["data", "y", 3], "nan", "data.y is not finite"),
        ("line", ["data", "y", 3], 10**400, "too large"),
        ("line", ["result", "outliers"], [40], "outliers is not among"),
        ("line", ["result", "coefficients", "names", "slope"], 2, "names must point"),
        ("line", [*POSTERIOR, "kind"], "os.system", "kind has the unknown value"),
        ("line", [*POSTERIOR, "features", "shapes", 0], "eval", "unknown value 'eval'"),
        ("line", [*POSTERIOR, "root", 0], [1.0], "rows of equal length"),
        ("line", [*POSTERIOR, "x_axis", "unit"], 0, "unit must be positive"),
        ("adaptive", [*CURVES, "owners", 0], 200, "owners must be below count"),
        ("adaptive", [*CURVES, "owners", 0], -1, "whole numbers from 0"),
        ("adaptive", [*CURVES, "owners", 0], 1.5, "whole numbers from 0"),
        ("adaptive", [*CURVES, "splines", 0, "owners", -1], 200, "owners must be below count"),
        ("adaptive", [*CURVES, "count"], 10**12, "surprises has shape"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_damage_is_named(name, path, value, cause, file):
    file.write_text(json.dumps(with_value(contents(name), path, value)))
    with pytest.raises(cw.InputError, match=cause):
        cw.load(file)


def fields(tree, path=()):
    """The path to every field, going into the first item of each list."""
    keys = tree if isinstance(tree, dict) else [0] if isinstance(tree, list) and tree else []
    for key in keys:
        yield (*path, key)
        yield from fields(tree[key], (*path, key))


@pytest.mark.parametrize("name", ["line", "adaptive"])
def test_every_field_is_checked_for_type_presence_and_length(name, file):
    tree = contents(name)
    of_any_length = {"dropped", "outliers", "splines", "settings", "findings", "names"}
    for path in fields(tree):
        value = reduce(getitem, path, tree)
        wrong = [7 if isinstance(value, str) and value != "inf" else "text"]
        if isinstance(value, dict) and path[-1] not in of_any_length:
            wrong += [dict(list(value.items())[:-1]), value | {"extra": 1}]
        if isinstance(value, list) and path[-1] not in of_any_length:
            wrong += [value[:-1], [value]]
        for damage in wrong:
            file.write_text(json.dumps(with_value(tree, path, damage)))
            with pytest.raises(cw.InputError, match="damaged"):
                cw.load(file)


LABS = np.random.default_rng(1).choice(["a", "b", "c"], X.size)
RISING = X + Y + 0.3 * (LABS == "b")
OPTIONS = {
    "sigma": {"sigma": 0.05 + X / 100},
    "sigma_x": {"sigma_x": 0.1},
    "groups": {"groups": LABS},
    "shape": {"shape": "increasing"},
}
OPTIONS["all"] = reduce(or_, OPTIONS.values())


@cache
def with_option(option, method):
    return cw.fit(X, RISING, method=method, **OPTIONS[option])


@pytest.mark.parametrize("method", ["adaptive", "rbf", cw.Polynomial(5)])
@pytest.mark.parametrize("option", OPTIONS)
def test_each_option_survives_saving(option, method, file):
    fit, x = with_option(option, method), np.linspace(0, 10, 21)
    fit.save(file)
    loaded = cw.load(file)
    np.testing.assert_array_equal(answers(loaded, x), answers(fit, x))
    np.testing.assert_array_equal(loaded.interval(x, sigma=0.2), fit.interval(x, sigma=0.2))
    assert (loaded.groups, loaded.chi2_per_dof) == (fit.groups, fit.chi2_per_dof)
    written = file.read_text()
    loaded.save(file)
    assert file.read_text() == written


@pytest.mark.parametrize(
    ("option", "method", "path", "value", "cause"),
    [
        ("sigma", "rbf", ["data", "sigma", 0], 0, "sigma must be positive"),
        ("sigma", "rbf", ["data", "sigma"], [1], "sigma has shape"),
        ("sigma", "rbf", ["result", "chi2_per_dof"], -1, "must not be negative"),
        ("sigma", "rbf", [*POSTERIOR, "quoted", "sites", 0], 9, "sites must be sorted"),
        ("sigma", "rbf", [*POSTERIOR, "quoted", "factor"], "nan", "factor is not finite"),
        ("sigma", "adaptive", [*POSTERIOR, "noise_model", "excess_parts"], [1], "has shape"),
        ("shape", "rbf", [*POSTERIOR, "origin", "x_axis", "unit"], 9, "the same axes"),
        ("sigma_x", "rbf", ["data", "sigma_x", 0], -1, "sigma_x must not be negative"),
        ("sigma_x", "adaptive", [*POSTERIOR, "widening", "sites", 0], 9, "sites must rise"),
        ("groups", "rbf", ["data", "groups", 0], 3, "groups must point"),
        ("groups", "rbf", ["data", "group_names", 0], "b", "group_names must differ"),
        ("groups", "rbf", ["result", "experiments", 0, "name"], "z", "not data.group_names"),
        ("groups", "rbf", ["result", "experiments", 0, "sd"], -1, "must not be negative"),
        ("groups", "rbf", [*POSTERIOR, "systematics", "scales"], [], "scales has shape"),
        ("shape", "rbf", [*POSTERIOR, "constraint", "grid", 0], 9, "grid must rise"),
        ("shape", "rbf", [*CURVES, "shared", "weights"], [[1]], "weights has shape"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_damage_to_an_option_is_named(option, method, path, value, cause, file):
    with_option(option, method).save(file)
    file.write_text(json.dumps(with_value(json.loads(file.read_text()), path, value)))
    with pytest.raises(cw.InputError, match=cause):
        cw.load(file)
