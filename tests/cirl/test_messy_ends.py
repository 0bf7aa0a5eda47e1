"""What is said of the newest date, when something has just happened to it or to its reports."""

from dataclasses import replace

import numpy as np
import pytest
from support import make_data

import epitide
from epitide.core.estimate import RELIED_ON, Status
from epitide.core.generation import gamma_interval
from epitide.core.signal import Signal
from epitide.models.cirl import Cirl

ROWS = 12
WEEKDAYS = np.tile([1.3, 1.3, 1.25, 1.25, 1.25, 0.3, 0.35], 10)


def p_growing(data):
    result = Cirl().fit(data).estimate()
    assert np.isin(result.status[:, -1], RELIED_ON).all()
    return result.p_above_1[:, -1]


@pytest.mark.parametrize(("rt", "days"), [(3.0, 3), (0.3, 6)])
def test_a_surge_and_a_real_fall_are_seen(epidemic, rt, days):
    chance = p_growing(epidemic(np.r_[np.ones(60), np.full(days, rt)], level=60, rows=ROWS))
    assert np.mean(np.abs(chance - (rt > 1))) < 0.05


@pytest.mark.parametrize(
    ("stops", "days"), [(True, 3), (True, 7), (True, 14), (False, 9), (False, 21), (False, 42)]
)
def test_a_change_of_weekday_pattern_is_not_a_change_of_rt(epidemic, stops, days):
    pattern = np.where((np.arange(70) < 70 - days) == stops, WEEKDAYS, 1)
    data = epidemic(np.ones(70), rows=ROWS, report=lambda cases, rng: rng.poisson(cases * pattern))
    rt = Cirl().fit(data).estimate().quantities["rt"][..., -1]
    assert np.mean((rt[0] < 1) & (rt[4] > 1)) > 0.9
    assert np.abs(np.log(rt[2])).mean() < 0.1


def test_a_surge_at_a_weekend_is_not_taken_for_the_end_of_the_pattern(epidemic):
    rt = np.r_[np.ones(66), np.full(4, 2.5)]
    data = epidemic(rt, rows=ROWS, report=lambda cases, rng: rng.poisson(cases * WEEKDAYS))
    assert p_growing(data).min() > 0.95


def test_a_weekly_batch_on_top_of_small_daily_counts_shows_its_growth(epidemic):
    def batched(cases, rng):
        daily = np.minimum(rng.poisson(3, cases.shape), cases)
        sent = np.maximum.accumulate((cases - daily).cumsum(axis=1) * (np.arange(66) % 7 == 6), 1)
        return daily + np.diff(sent, prepend=0)

    assert p_growing(epidemic(np.full(66, 1.2), level=15, rows=ROWS, report=batched)).mean() > 0.85


def test_a_lull_between_generations_of_measles_is_no_decline():
    cases = [1, *[0] * 9, 1, 2, 3, 2, 1, *[0] * 5, 1, 2, 5, 8, 10, 8, 5, 2, 1, 1, 1]
    assert epitide.rt(make_data(cases), disease="measles").p_above_1[0, -1] > 0.5


@pytest.mark.parametrize("earlier", [[], [2, 5, 9, 6, 3, 1, *[0] * 100]])
def test_less_than_two_generations_is_too_early_also_after_a_silence(earlier):
    data = make_data([*earlier, 3, 24, 31, 9, 3, 1], generation=(gamma_interval(3, 1.5),))
    assert (Cirl().fit(data).estimate().status[0, -6:] == Status.TOO_EARLY).all()


def test_two_stories_of_the_newest_days_both_stay(epidemic):
    sure = epidemic(np.ones(150), rows=2)
    values = sure.values.copy()
    values[0, -3:] *= 3
    draws = np.repeat(sure.values[None, :, -3:], 100, axis=0)
    draws[:30, 0] *= 3
    log_sd = 0.5 * (values != sure.values)
    doubted = replace(sure, signal=replace(sure.signal, values=values, draws=draws, log_sd=log_sd))
    flat, mixed = (Cirl().fit(data).estimate() for data in (sure, doubted))
    low, _, median, _, high = mixed.quantities["rt"][:, 0, -1]
    assert low < 1 and median < 1.2 and high > 2
    assert mixed.p_above_1[0, -1] == pytest.approx(0.3 + 0.7 * flat.p_above_1[0, -1], abs=0.07)
    assert mixed.status[:, -1].tolist() == [Status.PARTIAL, Status.OK]
    np.testing.assert_array_equal(mixed.quantities["rt"][:, 1], flat.quantities["rt"][:, 1])


def test_rt_is_carried_over_a_weekend_that_is_not_yet_reported(epidemic):
    def closed(cases, _):
        return (cases.reshape(1, -1, 7) @ np.eye(7)[[0, 1, 2, 3, 4, 0, 0]]).reshape(1, -1)

    result = epitide.rt(epidemic(np.full(56, 1.2), report=closed))
    assert result.status[0, -1] == Status.PARTIAL and result.p_above_1[0, -1] > 0.85


def test_growth_is_of_all_cases_and_rt_of_local_spread():
    rng = np.random.default_rng(0)
    imported = rng.poisson(30 * np.exp(0.04 * np.arange(60)))[None].astype(float)
    data = make_data(
        imported + rng.poisson(0.4 * imported),
        companions={"imported": Signal("imported", imported)},
        generation=(gamma_interval(5, 2),),
    )
    assert epitide.rt(data).p_above_1[0, -1] < 0.01
    newest = epitide.growth(data).to_frame().row(-1, named=True)
    assert newest["p_growing"] > 0.9 and newest["growth_rate"] == pytest.approx(0.04, abs=0.015)


def test_a_flat_curve_has_no_doubling_time():
    flat = make_data(np.random.default_rng(0).poisson(100, 60))
    assert epitide.growth(flat).to_frame()["doubling_days"][15:].null_count() > 40
