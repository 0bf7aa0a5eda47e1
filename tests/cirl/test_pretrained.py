import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri
from support import make_data

from epitide.core.delays import DelayDistribution
from epitide.core.estimate import RELIED_ON
from epitide.core.generation import gamma_interval
from epitide.core.levels import BAND_LEVELS
from epitide.core.signal import Signal
from epitide.models.cirl import Cirl
from epitide.models.cirl.network import numpy_recurrence
from epitide.models.cirl.results import chance_above_1

STEP = np.r_[np.full(56, 1.3), np.full(56, 0.8)]
WAVES = 1 + 0.25 * np.sin(np.arange(140) / 11)


def estimate(data):
    return Cirl().fit(data).estimate()


def bands(data):
    return estimate(data).quantities["rt"]


def false_zeros(cases, rng):
    return cases * (rng.random(cases.shape) > 0.25)


def missing_days(cases, rng):
    return np.where((rng.random(cases.shape) < 0.3) & (np.arange(140) < 139), np.nan, cases)


REPORTS = {
    "whole": lambda cases, rng: cases,
    "scattered": lambda cases, rng: rng.negative_binomial(15, 15 / (15 + cases)),
    "weekend dip": lambda cases, rng: rng.poisson(cases * np.where(np.arange(140) % 7 > 4, 0.4, 1)),
    "false zeros": false_zeros,
    "missing days": missing_days,
    "weekends on monday": lambda cases, rng: (
        cases.reshape(len(cases), -1, 7) @ np.eye(7)[[0, 1, 2, 3, 6, 6, 6]]
    ).reshape(cases.shape),
}


@pytest.mark.parametrize("report", REPORTS)
def test_recovers_and_covers_a_known_rt(epidemic, report):
    rt = bands(epidemic(WAVES, rows=20, report=REPORTS[report]))[..., 20:]
    assert np.sqrt(np.mean((rt[2] - WAVES[20:]) ** 2)) < 0.065
    assert np.mean((rt[0] < WAVES[20:]) & (WAVES[20:] < rt[4])) > 0.9
    assert np.mean(rt[4] - rt[0]) < 0.35


def test_covers_a_known_rt_under_superspreading():
    """Each infectious person has their own gamma weight, with k = 0.2, for four days."""
    rng, rows, latent, infectious = np.random.default_rng(0), 60, 3, 4
    cases, weights = np.full((2, rows, 7 + len(WAVES)), 60.0)
    for day, rt in enumerate(WAVES, 7):
        shedding = weights[:, day - latent - infectious : day - latent]
        cases[:, day] = rng.poisson(rt * shedding.mean(axis=1))
        weights[:, day] = rng.gamma(0.2 * cases[:, day], 5)
    interval = DelayDistribution(np.r_[np.zeros(latent), np.ones(infectious) / infectious], "test")
    result = estimate(make_data(cases[:, 7:], generation=(interval,) * rows))
    low, *_, high = result.quantities["rt"]
    assert np.mean(((low < WAVES) & (high > WAVES))[np.isin(result.status, RELIED_ON)]) > 0.88


def test_weekly_totals_give_each_weeks_rt(epidemic):
    data = epidemic(WAVES, rows=10, report=lambda cases, _: cases.reshape(10, -1, 7).sum(axis=2))
    error = bands(data)[2] - WAVES.reshape(-1, 7).mean(axis=1)
    assert np.sqrt(np.mean(error[:, 3:] ** 2)) < 0.04


@pytest.mark.parametrize(("rt", "level", "mean_days"), [(0.15, 1e6, 8), (4, 5, 8), (14, 5, 14)])
def test_covers_rt_far_from_1(epidemic, rt, level, mean_days):
    data = epidemic(np.full(42, rt), level=level, mean_days=mean_days)
    assert bands(data)[2, 0, 30] == pytest.approx(rt, rel=0.12, abs=0.04)


def test_a_step_is_dated_and_a_smooth_curve_has_none(epidemic):
    data = epidemic(STEP)
    (point,) = estimate(data).change_points
    assert point.day == data.timeline.days[56]
    assert point.probability > 0.9
    assert (point.rt_before, point.rt_after) == pytest.approx((1.3, 0.8), abs=0.05)
    assert estimate(epidemic(WAVES, rows=5)).change_points == ()


def test_false_zeros_are_told_from_true_ones(epidemic):
    failed = estimate(epidemic(WAVES, report=false_zeros))
    sparse = estimate(epidemic(WAVES, report=lambda cases, rng: rng.poisson(cases / 400)))
    assert np.nanmean(failed.details["p_reporting_failure"]) > 0.9
    assert np.nanmean(sparse.details["p_reporting_failure"]) < 0.2
    assert (np.isnan(failed.details["p_reporting_failure"]) == (failed.data.values > 0)).all()


def test_imported_cases_are_not_local_spread():
    rng = np.random.default_rng(0)
    imported = rng.poisson(200, (1, 80)).astype(float)
    data = make_data(
        imported + rng.poisson(300, 80),
        companions={"imported": Signal("imported", imported)},
        generation=(gamma_interval(5, 2),),
    )
    np.testing.assert_allclose(bands(data)[2, 0, 30:], 0.6, atol=0.04)


def test_counts_beyond_the_networks_range_are_fitted_directly_and_it_says_so(epidemic):
    result = estimate(epidemic(np.r_[np.ones(40), np.full(40, 150)], level=20, mean_days=16))
    assert result.details["fitted_directly"][0, 50:].all()
    np.testing.assert_allclose(result.quantities["rt"][2, 0, 50:], 150, rtol=0.15)
    assert "fitted to those counts directly" in result.notes[-1].text
    assert estimate(epidemic(STEP, rows=20)).notes == ()


def test_doubt_about_the_generation_interval_widens_rt_but_not_the_verdict(epidemic):
    data = epidemic(STEP)
    unsure = replace(data, generation=(replace(data.generation[0], mean_se_days=1.0),))
    sure, doubted = estimate(data), estimate(unsure)
    lower, _, median, _, upper = doubted.quantities["rt"][:, 0, 40]
    assert 1 < lower < 1.22 and upper > 1.42
    assert median == pytest.approx(sure.quantities["rt"][2, 0, 40])
    np.testing.assert_array_equal(doubted.p_above_1, sure.p_above_1)


def test_a_nowcast_widens_the_newest_interval(epidemic):
    data = epidemic(WAVES)
    log_sd = 0.4 * np.exp(-np.arange(140)[None, ::-1] / 5)
    nowcast = replace(data, signal=replace(data.signal, log_sd=log_sd))
    assert np.ptp(bands(nowcast)[:, 0, -1]) > 1.3 * np.ptp(bands(data)[:, 0, -1])


def test_ten_years_are_as_accurate_at_the_end_as_at_the_start(epidemic):
    rt = np.exp(0.2 * np.sin(np.arange(3650) / 15))
    error = np.abs(bands(epidemic(rt, level=3000))[2, 0] - rt)
    assert error[30:400].mean() < 0.02 and error[-400:].mean() < 0.02


def test_a_location_does_not_depend_on_the_dates_or_counts_of_others(epidemic):
    alone = epidemic(WAVES, report=false_zeros)
    padded = np.pad(alone.values, ((0, 0), (10, 4)), constant_values=np.nan)
    together = make_data(np.vstack([padded, np.full(154, 7)]), generation=alone.generation * 2)
    np.testing.assert_allclose(bands(together)[:, :1, 10:-4], bands(alone), atol=0.02)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    values=st.lists(st.sampled_from([np.nan, 0, 0, 1, 3, 40, 1e4, 1e12]), min_size=1, max_size=40),
    step_days=st.sampled_from([1, 7]),
    mean_days=st.sampled_from([1.1, 5, 60]),
)
def test_any_counts_give_ordered_bands_or_a_status(values, step_days, mean_days):
    interval = gamma_interval(mean_days, mean_days / 3)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        result = estimate(make_data(values, step_days, generation=(interval,)))
    rt = result.quantities["rt"][:, 0]
    given = np.isfinite(rt).all(axis=0)
    assert (np.diff(rt[:, given], axis=0) >= 0).all() and (rt[:, given] >= 0).all()
    assert not np.isin(result.status[0, ~given], RELIED_ON).any()
    assert ((result.p_above_1[0, given] > 0.5) == (rt[2, given] > 1)).all()


@pytest.mark.parametrize("length", [1, 2, 3, 16, 17, 120])
def test_the_recurrence_is_the_plain_loop_in_either_direction(length):
    kept, added = np.random.default_rng(length).random((2, length, 3))
    states = np.zeros((length, 3))
    for period in range(1, length):
        states[period] = kept[period - 1] * states[period - 1] + added[period - 1]
    np.testing.assert_allclose(numpy_recurrence(kept, added, False), states)
    np.testing.assert_allclose(numpy_recurrence(kept[::-1], added[::-1], True), states[::-1])


def test_the_chance_above_1_is_exact_for_normal_bands():
    means = np.linspace(0.6, 1.4, 17)
    chance = chance_above_1(means + 0.1 * ndtri(BAND_LEVELS)[:, None])
    np.testing.assert_allclose(chance, ndtr((means - 1) / 0.1), atol=1e-9)


def test_runs_without_loading_jax():
    code = (
        "import sys, polars as pl, epitide\n"
        "frame = pl.DataFrame({'day': range(1, 41), 'cases': [20, 30] * 20})\n"
        "assert epitide.rt(frame, disease='influenza').model == 'cirl'\n"
        "assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
