from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from support import shared_path

import epitide
from epitide.core.repair_options import RepairOptions
from epitide.repair import repair
from epitide.repair.nowcast import completion

START = date(2024, 3, 4)


def listed(onsets, delays, days, places=None, blank=None, **options):
    """The cases reported in the first `days` days, read as a user's file would be."""

    def dates(numbers):
        return pl.Series(np.datetime64(START) + numbers.astype("timedelta64[D]"))

    table = pl.DataFrame(
        {"id": range(len(onsets)), "onset": dates(onsets), "reported": dates(onsets + delays)}
    )
    if blank is not None:
        table = table.with_columns(onset=pl.when(pl.Series(~blank)).then("onset"))
    if places is not None:
        table, options["location"] = table.with_columns(district=pl.Series(places)), "district"
    return epitide.read(
        table.filter(pl.Series(onsets + delays < days)),
        line_list=True,
        date="onset",
        report_date="reported",
        as_of=START + timedelta(days - 1),
        nowcast=False,
        **options,
    )


def cases(rng, rate):
    return np.repeat(np.arange(len(rate)), rng.poisson(rate))


def waits(rng, mean, size):
    return rng.negative_binomial(4, 4 / (4 + mean), size)


def last_week(data):
    """`[location, level]`: the 2.5%, 50% and 97.5% quantiles of the last 7 days' total."""
    totals = completion(data, data.signal).values()[..., -7:].sum(axis=2)
    return np.quantile(totals, [0.025, 0.5, 0.975], axis=0).T


@pytest.mark.parametrize("growth", [-0.05, 0, 0.08])
def test_truncated_delays_leave_no_bias(growth):
    found, covered = [], 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        onsets = cases(rng, 60 * np.exp(growth * np.arange(-59, 1)))
        low, median, high = last_week(listed(onsets, waits(rng, 5, len(onsets)), 60))[0]
        truth = (onsets >= 53).sum()
        found.append(np.log(median / truth))
        covered += low <= truth <= high
    assert abs(np.mean(found)) < 0.1
    assert covered >= 4


@pytest.mark.parametrize(("before", "after"), [(11, 3), (3, 6)])
def test_a_delay_that_changes_is_followed(before, after):
    rng = np.random.default_rng(1)
    onsets = cases(rng, np.full(60, 30))
    delays = waits(rng, np.where(onsets < 46, before, after), len(onsets))
    low, median, high = last_week(listed(onsets, delays, 60))[0]
    assert low <= (onsets >= 53).sum() <= high
    assert median == pytest.approx((onsets >= 53).sum(), rel=0.25)


def test_small_places_borrow_the_delay_and_not_the_counts():
    rng = np.random.default_rng(2)
    big, small = cases(rng, 25 * np.exp(0.05 * np.arange(-59, 1))), cases(rng, np.full(60, 0.6))
    onsets, places = np.r_[big, 20, small], ["big"] * len(big) + ["quiet"] + ["small"] * len(small)
    _, quiet, small = last_week(listed(onsets, waits(rng, 7, len(onsets)), 60, places))
    assert quiet[1] == 0
    assert quiet[2] <= 3
    assert 2 <= small[1] <= 8


def test_a_large_place_with_its_own_delay_gets_its_own_correction():
    rng = np.random.default_rng(3)
    onsets = cases(rng, np.full(60, 80))
    slow = rng.random(len(onsets)) < 0.5
    delays = waits(rng, np.where(slow, 6, 3), len(onsets))
    medians = last_week(listed(onsets, delays, 60, np.where(slow, "slow", "fast")))[:, 1]
    np.testing.assert_allclose(medians, np.bincount(slow[onsets >= 53]), rtol=0.2)


def test_cases_without_an_onset_are_placed_by_the_delay():
    rng = np.random.default_rng(4)
    onsets = cases(rng, 40 * np.exp(0.04 * np.arange(-49, 1)))
    delays = waits(rng, 4, len(onsets))
    blank = rng.random(len(onsets)) < np.where(onsets + delays > 43, 0.8, 0.2)
    data = listed(onsets, delays, 50, blank=blank)
    draws, final = (
        completion(data, data.signal).values()[:, 0],
        np.bincount(onsets)[-data.timeline.length :],
    )
    assert draws.sum(axis=1).min() >= (onsets + delays < 50).sum()
    for days in (slice(-7, None), slice(-14, -7), slice(-42, -14)):
        assert np.median(draws[:, days].sum(axis=1)) == pytest.approx(final[days].sum(), rel=0.15)


def test_reports_that_come_twice_a_week_are_no_decline():
    rng = np.random.default_rng(5)
    onsets = cases(rng, np.full(63, 30))
    ready = onsets + waits(rng, 2, len(onsets))
    reported = ready + np.array([0, 2, 1, 0, 3, 2, 1])[ready % 7]
    median = last_week(listed(onsets, reported - onsets, 63))[0, 1]
    assert median == pytest.approx((onsets >= 56).sum(), rel=0.2)


@pytest.mark.parametrize("days", [80, 82, 84])
def test_a_week_under_way_is_completed(days):
    rng = np.random.default_rng(7)
    onsets = cases(rng, np.full(84, 40))
    data = listed(onsets, waits(rng, 3, len(onsets)), days, per="week")
    medians = np.median(completion(data, data.signal).values()[:, 0, -2:], axis=0)
    np.testing.assert_allclose(medians, np.bincount(onsets // 7)[-2:], rtol=0.2)


def test_an_outbreak_that_is_over_stays_over():
    rng = np.random.default_rng(6)
    onsets = cases(rng, 10 * np.exp(-0.5 * (np.arange(-15, 15) / 5) ** 2))
    _, median, high = last_week(listed(onsets, waits(rng, 5, len(onsets)), 80))[0]
    assert median == 0
    assert high <= 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(24))
def test_no_line_list_explodes(seed):
    rng = np.random.default_rng(seed)
    days = int(rng.choice([4, 9, 25, 70]))
    rate = np.exp(rng.normal(0, rng.choice([0.05, 0.6]), days).cumsum())
    onsets = np.r_[0, 0, 1, cases(rng, rate * 10 ** rng.uniform(0.5, 3.5) / rate.sum())]
    means = 10 ** rng.uniform(-0.5, 1.3, 2)
    delays = waits(rng, means[(onsets > rng.integers(days)) * 1], len(onsets))
    delays += -(onsets + delays) % rng.choice([1, 1, 7]) + 60 * (rng.random(len(onsets)) < 0.01)
    blank = rng.random(len(onsets)) < rng.choice([0, 0.3])
    delays[:3], blank[:3] = (0, 2, 1), False
    places = rng.choice(["east", "west", "north"], len(onsets), p=[0.9, 0.09, 0.01])
    data = listed(onsets, delays, days, places if seed % 2 else None, blank)
    draws = completion(data, data.signal).values()
    unplaced = 0 if data.signal.unplaced is None else data.signal.unplaced
    known = np.nansum(data.values + unplaced, axis=1)
    assert (np.nan_to_num(draws - data.values[:, -draws.shape[2] :]) >= 0).all()
    assert (np.nan_to_num(np.median(draws, axis=0)).max(axis=1) <= 2 * known + 5).all()
    assert (np.nan_to_num(draws).max(axis=(0, 2)) <= 30 * known + 60).all()


def test_the_sample_line_list_is_not_a_decline():
    data = epitide.read(shared_path("data/layouts/ebola_simulated_linelist.xlsx"))
    assert data.signal.as_reported[0, -7:].sum() == 77
    assert data.values[0, -7:].sum() == pytest.approx(157, rel=0.15)
    assert data.values[0, -7:].sum() >= data.values[0, -14:-7].sum()


@pytest.mark.parametrize(("before", "asked"), [(11, True), (3, False)])
def test_faster_reports_in_a_small_list_are_said_to_look_like_a_rise(before, asked):
    rng = np.random.default_rng(0)
    onsets = cases(rng, np.full(30, 4))
    delays = waits(rng, np.interp(onsets, [10, 26], [before, 3]), len(onsets))
    data = repair(listed(onsets, delays, 30), RepairOptions(repair=False))
    assert ("getting faster" in data.open_questions.get("all", "")) == asked
