from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import make_data

from epitide.core.generation import gamma_interval
from epitide.models.cirl import Cirl
from epitide.models.cori import Cori
from epitide.models.renewal import Renewal
from epitide.models.shared.renewal_inputs import kernels_of
from epitide.numerics.incidence import period_totals, spread_over_days, weekday_factors
from epitide.numerics.renewal import growth_of_rt, infectiousness
from epitide.numerics.weekdays import to_old_pattern

INTERVAL = gamma_interval(5, 2)
UNDAMPED = Renewal(Cori(), half_life_days=1e6)


def medians(model, data, horizon):
    return np.median(model.fit(data).forecast(horizon).paths, axis=0)


@pytest.mark.parametrize("step_days", [1, 7])
@pytest.mark.parametrize("generation", [(INTERVAL,), None])
def test_undamped_it_continues_exponential_growth(step_days, generation):
    curve = period_totals(1000 * np.exp(0.03 * np.arange(98)), step_days)
    horizon = 14 // step_days
    data = make_data(curve[:-horizon], step_days, generation=generation)
    np.testing.assert_allclose(medians(UNDAMPED, data, horizon)[0], curve[-horizon:], rtol=0.02)
    assert bool(UNDAMPED.fit(data).forecast(1).notes) == (generation is None)


def test_growth_dies_away_and_the_fan_keeps_widening():
    data = make_data(1000 * np.exp(0.05 * np.arange(80)), generation=(INTERVAL,))
    logs = np.log(Renewal(Cirl()).fit(data).forecast(56).paths[:, 0])
    growth = np.diff(np.median(logs, axis=0)[6::7]) / 7
    assert growth[0] == pytest.approx(0.032, abs=0.01) and abs(growth[-1]) < 0.012
    assert (np.diff(logs.std(axis=0)[::7]) > 0).all()


def test_the_weekday_pattern_is_carried_forward():
    pattern = np.array([1.3, 1.2, 1.1, 1.1, 1.1, 0.7, 0.5])[np.arange(87) % 7]
    data = make_data(np.random.default_rng(0).poisson(5000 * pattern[:80]))
    np.testing.assert_allclose(medians(Renewal(Cirl()), data, 7)[0], 5000 * pattern[80:], rtol=0.06)


@pytest.mark.parametrize("stops", [True, False])
def test_a_weekday_pattern_that_has_changed_is_carried_forward_as_it_is_now(stops):
    week = np.tile([1.3, 1.3, 1.25, 1.25, 1.25, 0.3, 0.35], 12)
    mean = 2000 * np.where((np.arange(84) < 63) == stops, week, 1)
    data = make_data(np.random.default_rng(0).poisson(mean[:77]), generation=(INTERVAL,))
    np.testing.assert_allclose(medians(Renewal(Cirl()), data, 7)[0], mean[77:], rtol=0.15)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(days=st.integers(1, 10), factor=st.sampled_from([0.1, 0.4, 2.5, 20]), dip=st.floats(0.2, 1))
def test_a_surge_or_a_fall_is_not_put_down_to_a_new_weekday_pattern(days, factor, dip):
    level = 2000 * np.where(np.arange(91) < 91 - days, 1, factor)
    mean = level * np.where(np.arange(91) % 7 < 2, dip, 1)
    counts = np.random.default_rng(days).poisson(mean, (1, 91)).astype(float)
    assert np.abs(np.log(to_old_pattern(counts)[0, -days:]).mean()) < 0.05 * abs(np.log(factor))


def test_a_stale_location_is_projected_across_its_gap_and_an_empty_one_fails():
    curve = 1000 * np.exp(0.03 * np.arange(85))
    stale = np.where(np.arange(80) < 70, curve[:80], np.nan)
    data = make_data([curve[:80], stale, np.full(80, np.nan)], generation=(INTERVAL,) * 3)
    np.testing.assert_allclose(medians(UNDAMPED, data, 5)[1], curve[80:], rtol=0.03)
    assert list(UNDAMPED.fit(data).forecast(5).failures) == ["p2"]


def test_a_percentage_stays_on_its_own_scale():
    data = make_data(2.5 * np.random.default_rng(0).lognormal(0, 0.03, 40), 7, kind="percent")
    np.testing.assert_allclose(medians(Renewal(Cirl()), data, 2), 2.5, rtol=0.08)


def test_a_few_cases_do_not_explode():
    data = make_data(np.r_[np.zeros(60), 1, 0, 2, 4], generation=(INTERVAL,))
    assert Renewal(Cori()).fit(data).forecast(28).quantiles()[-1].max() < 100


def test_nowcast_doubt_widens_the_first_step():
    data = make_data(np.full(30, 5000), 7, generation=(INTERVAL,))
    log_sd = 0.2 * (np.arange(30)[None] == 29)
    nowcast = replace(data, signal=replace(data.signal, log_sd=log_sd))
    spreads = [np.log(UNDAMPED.fit(each).forecast(1).paths).std() for each in (data, nowcast)]
    assert spreads[0] < 0.05 and spreads[1] > 0.2


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=30))
def test_spreading_keeps_weekly_totals_and_infectiousness_is_a_convolution(values):
    totals, kernels = np.array([values]), kernels_of([INTERVAL])
    daily = spread_over_days(totals, 7)
    np.testing.assert_allclose(period_totals(daily, 7), totals, atol=1e-6)
    direct = np.convolve(daily[0], np.r_[0, kernels[0]])[: daily.size]
    np.testing.assert_allclose(infectiousness(daily, kernels)[0], direct, atol=1e-6)


@given(st.floats(-0.3, 0.6))
@settings(max_examples=30, deadline=None, derandomize=True)
def test_growth_inverts_euler_lotka(growth):
    rt = 1 / (INTERVAL.pmf @ np.exp(-growth * INTERVAL.lags))
    found = growth_of_rt(np.array([[rt]]), kernels_of([INTERVAL], tail=0))
    assert found.item() == pytest.approx(growth, abs=2e-4)


def test_noise_alone_gives_no_weekday_pattern():
    counts = np.random.default_rng(0).poisson(30, (50, 100)).astype(float)
    assert np.abs(weekday_factors(counts) - 1).mean() < 0.005
