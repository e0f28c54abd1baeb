"""The default method with quoted errors and with several experiments, against planted answers."""

import numpy as np
import pytest
from scipy import stats

import curvewise as cw

GRID = np.linspace(0.05, 0.95, 40)


def truth(x):
    return 4 + np.sin(7 * x)


def covered(ends, values):
    return np.mean((ends[0] < values) & (values < ends[1]))


@pytest.mark.parametrize(("factor", "added"), [(1, 0), (3, 0), (1, 0.15)])
def test_quoted_errors_lower_the_error_and_keep_the_bands_honest(factor, added):
    decades = 1.5 if added else 1  # the errors must stay uneven, or weights have nothing to gain
    rng, rows = np.random.default_rng(factor), []
    for _ in range(12):
        x, sigma = rng.random(160), 0.03 * 10 ** (decades * rng.random(160))
        sd = np.hypot(factor * sigma, added)
        y = rng.normal(truth(x), sd)
        fit, plain = cw.fit(x[:100], y[:100], sigma=sigma[:100]), cw.fit(x[:100], y[:100])
        rows.append(
            [
                covered(fit.band(GRID), truth(GRID)),
                covered(fit.interval(x[100:], sigma=sigma[100:]), y[100:]),
                fit.chi2_per_dof / np.mean((sd / sigma)[:100] ** 2),
                *(np.mean((each(GRID) - truth(GRID)) ** 2) for each in (fit, plain)),
            ]
        )
    band, interval, chi2, error, plain_error = np.mean(rows, axis=0)
    assert band > 0.9
    assert 0.92 < interval < 0.98
    assert chi2 == pytest.approx(1, abs=0.2)
    assert error < plain_error


def test_quoted_errors_are_absolute():
    """Points far closer to a line than quoted do not narrow the band below the textbook's."""
    x = np.linspace(0, 1, 30)
    fit = cw.fit(x, 20 * x + 1e-3 * np.cos(99 * x), sigma=0.5)
    assert fit.sd(0.5) == pytest.approx(0.5 / 30**0.5, rel=0.3)
    assert fit(0.5) == pytest.approx(10, abs=0.03)
    assert fit.chi2_per_dof < 0.01


def test_errors_taken_from_counts_do_not_drag_the_curve_down():
    counts = np.random.default_rng(0).poisson(12, 2000)
    fit = cw.fit(np.arange(2000), counts, sigma=np.sqrt(np.maximum(counts, 1)))
    assert fit(np.arange(2000)).mean() == pytest.approx(counts.mean(), abs=0.25)


def labs(rng, sizes, errors, *, scale=False, sd=0.03):
    group = np.repeat(np.arange(len(sizes)), sizes)
    x, error = rng.random(group.size), np.array(errors)[group]
    curve = truth(x) * (1 + error) if scale else truth(x) + error
    return x, rng.normal(curve, np.broadcast_to(sd, len(sizes))[group]), group


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("sd", [0.01, 1e-5])
def test_each_experiments_error_and_its_kind_are_recovered(scale, sd):
    errors = np.array([-0.2, -0.1, 0.0, 0.1, 0.2])
    x, y, group = labs(np.random.default_rng(2), [30] * 5, errors, scale=scale, sd=sd)
    found = list(cw.fit(x, y, groups=group).groups.values())
    assert {lab.kind for lab in found} == {"scale" if scale else "offset"}
    np.testing.assert_allclose([lab.error - found[2].error for lab in found], errors, atol=0.02)


def test_each_experiment_has_its_own_scatter():
    sds = [0.02, 0.05, 0.05, 0.3]
    x, y, group = labs(np.random.default_rng(3), [60] * 4, [0.1, 0, -0.1, 0], sd=sds)
    found = [lab.scatter for lab in cw.fit(x, y, groups=group).groups.values()]
    np.testing.assert_allclose(found, sds, rtol=0.3)


def test_one_large_lab_does_not_outvote_five_small_ones():
    x, y, group = labs(
        np.random.default_rng(4), [200] + [10] * 5, [0.6, 0.05, -0.05, 0, 0.03, -0.03]
    )
    fit = cw.fit(x, y, groups=group)
    assert np.abs(fit(GRID) - truth(GRID)).max() < 0.12
    assert [name for name, lab in fit.groups.items() if lab.disagreement > 2] == ["0"]


def test_the_shared_error_has_the_textbook_size():
    """The band is that of the experiments' mean, and the interval that of their spread, which the
    model takes to be Student's t with 4 degrees of freedom."""
    errors = 0.2 * stats.norm.ppf((np.arange(25) + 0.5) / 25)
    textbook = np.ptp(stats.t(*stats.t.fit(errors, fdf=4)).interval(0.95))
    widths = []
    for seed in range(5, 9):
        x, y, group = labs(np.random.default_rng(seed), [8] * 25, errors, sd=0.01)
        fit = cw.fit(x, y, groups=group)
        assert fit.sd(GRID).mean() == pytest.approx(0.2 / 25**0.5, rel=0.25)
        widths.append(np.ptp(fit.interval(GRID), axis=0).mean())
    assert np.mean(widths) == pytest.approx(textbook, rel=0.15)


def test_the_band_widens_where_one_experiment_stands_alone():
    rng = np.random.default_rng(6)
    x, group = np.r_[0.6 * rng.random(160), np.linspace(0.85, 1, 40)], np.arange(200) // 20
    group[160:] = 8
    y = rng.normal(truth(x) + rng.normal(0, 0.2, 9)[group] + 2 * np.sin(23 * x**2), 0.03)
    fit = cw.fit(x, y, groups=group)
    assert fit.sd(0.92) > 1.5 * fit.sd(0.3)


def test_a_drifting_experiment_is_named():
    x, y, group = labs(np.random.default_rng(7), [25] * 6, [0.0] * 6)
    fit = cw.fit(x, y + 0.5 * (x - 0.5) * (group == 4), groups=group)
    assert fit.groups["4"].drift == pytest.approx(0.5 * np.ptp(x[group == 4]), rel=0.25)
    assert "drifts by +0." in fit.summary()


@pytest.mark.parametrize("target", ["C", "Si", "Au"])
def test_one_command_gives_a_positive_stopping_formula(target, data, command, tmp_path):
    file, saved = data / "stopping" / f"O_in_{target}.csv", tmp_path / "fit.json"
    assert "Peak " in command("fit", file, "--group", "experiment", "--save", saved)
    x, formula = cw.read_table(file)[0], cw.load(saved).formula()
    assert formula.n_parameters <= 12
    assert formula(np.geomspace(x.min(), x.max(), 10_000)).min() > 0


def test_a_lone_experiment_widens_the_band_without_swamping_the_curve():
    x = np.geomspace(1, 100, 60)
    y = x**2 * np.random.default_rng(0).normal(1, 0.02, 60)
    fit = cw.fit(x, y, groups=[0] * 60)
    np.testing.assert_allclose(fit.formula()(x), x**2, rtol=0.1)
    assert np.abs(np.log(fit.band(x) / x**2)).max() < np.log(2)
    assert (fit.sd(x) > 2 * cw.fit(x, y).sd(x)).all()
