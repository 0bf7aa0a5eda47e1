from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import make_data, shared_path

import epitide
from epitide.core.cadence import Cadence
from epitide.core.releases import Releases
from epitide.core.repair_options import RepairOptions
from epitide.core.timeline import Timeline
from epitide.repair import repair
from epitide.repair.nowcast import completion
from epitide.repair.nowcast.holidays import days_lost

DAY, WEEK, MONTH = Cadence


def released(final, share, cadence=WEEK, came=lambda period: True, seed=0, lag=0):
    """Releases after the periods that `came`, with `share(location, period, age)` in on average."""
    rng = np.random.default_rng(seed)
    location, period = np.indices(final.shape)
    timeline, rows = Timeline(18_992, final.shape[1], cadence), []
    known, had = np.zeros(final.shape, int), np.zeros(final.shape)
    for newest in range(final.shape[1]):
        out = period <= newest
        has = np.where(out, share(location, period, np.maximum(newest - period, 0)), 0)
        known += rng.binomial(final - known, np.clip((has - had) / np.maximum(1 - had, 1e-9), 0, 1))
        had = has
        if came(newest) or newest == final.shape[1] - 1:
            day = np.full(out.sum(), timeline.days[newest] + lag)
            rows.append((day, location[out], period[out], known[out].astype(float)))
    day, *cells = map(np.concatenate, zip(*rows, strict=True))
    data = replace(make_data(known), timeline=timeline)
    return replace(
        data, signal=replace(data.signal, releases=Releases(np.unique(day), day, *cells))
    )


def restated(data, change, **fields):
    """With every released value changed by `change(releases)`."""
    releases = replace(data.signal.releases, value=change(data.signal.releases))
    values = releases.latest(data.values.shape)
    return replace(data, signal=replace(data.signal, values=values, releases=releases, **fields))


def waves(locations=12, periods=30, level=500, seed=1, span=8):
    rng = np.random.default_rng(seed)
    phase = rng.uniform(0, 6, (locations, 1))
    return rng.poisson(level * np.exp(np.sin(np.arange(periods) / span + phase)))


def halving(location, period, age):
    return 1 - 0.4 * 0.5**age


def draws_of(data):
    found = completion(data, data.signal)
    return found and found.values()


def errors(data, final, last=1):
    """`[location, period]`: the log of the median over the truth."""
    return np.log(np.median(draws_of(data)[..., -last:], axis=0) / final[:, -last:])


@pytest.mark.parametrize(
    ("cadence", "came"),
    [
        (WEEK, lambda period: True),
        (WEEK, lambda period: period % 2),
        (MONTH, lambda period: True),
        (DAY, lambda period: period % 7 < 5),
        (DAY, lambda period: period % 7 == 3),
        (DAY, lambda period: period in (3, 4, 9, 11, 17, 18, 22, 30, 33, 34, 40, 43, 44, 51, 55)),
    ],
    ids=["weekly", "fortnightly", "monthly", "weekdays", "days by the week", "irregular"],
)
def test_the_final_values_are_found_and_covered(cadence, came):
    final = waves(periods=60, span=20)
    draws = draws_of(released(final, halving, cadence, came))[..., -4:]
    low, median, high = np.quantile(draws, [0.025, 0.5, 0.975], axis=0)
    assert np.abs(np.log(median / final[:, -4:]).mean(axis=0)).max() < 0.03
    assert ((low <= final[:, -4:]) & (final[:, -4:] <= high)).mean() > 0.88
    assert np.median(np.log(high / low)[:, -1]) < 0.35


def test_what_has_never_fallen_keeps_what_is_in_and_stays_whole():
    data = released(waves(level=8), halving)
    draws = draws_of(data)
    assert draws.dtype == np.float32
    assert (draws >= data.values[:, -draws.shape[2] :]).all()
    assert not (draws % 1).any()
    np.testing.assert_array_equal(draws, draws_of(data))


def test_values_that_are_revised_down_are_nowcast_down():
    final = waves()
    data = released(final, lambda *_: 1)
    age = data.timeline.positions(data.signal.releases.day) - data.signal.releases.period
    data = restated(data, lambda releases: np.rint(releases.value * (1 + 0.3 * 0.4**age)))
    assert np.abs(errors(data, final, 2)).max() < 0.04


@pytest.mark.parametrize("releases", [2, 3, 5])
def test_one_early_correction_widens_the_range_and_leaves_the_median(releases):
    final = waves()
    data = released(final, lambda *_: 1, came=lambda period: period >= 30 - releases)
    wrong = lambda r: (r.day == r.days[0]) & (r.period == 30 - releases)  # noqa: E731
    data = restated(data, lambda r: r.value * np.where(wrong(r), 2, 1))
    assert abs(errors(data, final).mean()) < 0.06
    assert np.log(draws_of(data)[..., -1] + 1).std(axis=0).min() > 0.03


def test_a_partial_count_of_the_week_in_progress_is_completed():
    final = waves()
    data = released(final, lambda _, __, age: np.where(age > 0, 1, 0.3), lag=-4)
    assert abs(errors(data, final).mean()) < 0.04


def test_releases_on_quiet_weekdays_are_allowed_for():
    def share(_, period, age):
        worked = np.cumsum(np.arange(100) % 7 < 5)
        return 1 - 0.7 ** (worked[period + age] - worked[period] + 1)

    for days in (68, 70):
        final = waves(4, days, span=30)
        assert np.abs(errors(released(final, share, DAY), final, 5).mean(axis=0)).max() < 0.08


def test_a_slow_location_gets_its_own_correction():
    final = waves(20)
    data = released(final, lambda place, _, age: np.where((place == 0) & (age == 0), 0.6, 1))
    found = errors(data, final)[:, 0]
    assert abs(found[0]) < 0.15
    assert np.abs(found[1:]).max() < 0.02


@pytest.mark.parametrize(("before", "after"), [(1, 0.7), (0.7, 1)])
def test_a_new_regime_is_learned_within_three_releases(before, after):
    final = waves(30)
    data = released(
        final, lambda _, week, age: np.where(age > 0, 1, np.where(week < 26, before, after))
    )
    assert abs(errors(data, final).mean()) < 0.09


def test_releases_that_never_change_teach_nothing():
    assert draws_of(released(waves(), lambda *_: 1)) is None
    assert draws_of(released(waves(), halving, came=lambda period: False)) is None


@pytest.mark.parametrize("places", [1, 12])
def test_a_failed_report_gives_way_to_the_course(places):
    final = waves()
    data = released(
        final, lambda place, t, age: np.where((place < places) & (t == 29), 0, halving(0, t, age))
    )
    assert np.abs(errors(data, final)).max() < 0.3


def test_one_empty_first_report_does_not_inflate_later_ones():
    final = waves(1, level=15_000)
    data = released(
        final, lambda _, t, age: np.where((t == 27) & (age == 0), 0, halving(0, t, age))
    )
    assert abs(errors(data, final)[0, 0]) < 0.05


@pytest.mark.parametrize("cadence", [DAY, WEEK])
@pytest.mark.parametrize("factor", [0.6, 1.5])
def test_a_restatement_of_the_whole_series_is_not_expected_again(cadence, factor):
    final = waves(3, 50)
    data = released(final, halving, cadence)
    data = restated(data, lambda r: np.rint(r.value * np.where(r.day < r.days[-2], 1, factor)))
    assert np.abs(errors(data, factor * final, 3)).max() < 0.12


def test_an_empty_day_among_full_ones_is_filled_alone():
    final = waves(1, 50, level=20_000)
    data = released(final, lambda _, t, age: np.where(t == 47, 0, halving(0, t, age)), DAY)
    assert np.abs(errors(data, final, 4)).max() < 0.15


def test_a_period_that_is_always_empty_at_first_follows_the_course():
    final = waves(3)
    data = released(final, lambda _, __, age: np.where(age > 0, 1, 0))
    assert np.abs(errors(data, final)).max() < 0.35


@pytest.mark.parametrize("surge", [5, 500])
def test_a_real_surge_in_one_place_is_kept_there(surge):
    final = np.random.default_rng(0).poisson(waves(1, level=2000), (6, 30))
    final[0, -1] *= surge
    assert np.abs(errors(released(final, halving), final)).max() < 0.1


@pytest.mark.parametrize("scale", [1e-6, 1e-3, 37.3])
def test_rates_are_nowcast_at_any_scale(scale):
    counts = released(waves(), halving)
    rates = restated(counts, lambda releases: releases.value * scale, kind="rate")
    expected, found = (np.quantile(draws_of(data), [0.1, 0.9], axis=0) for data in (counts, rates))
    np.testing.assert_allclose(found / scale, expected, rtol=0.03)


def test_a_proportion_stays_under_one():
    data = released(np.full((1, 30), 990), halving)
    draws = draws_of(restated(data, lambda releases: releases.value / 1000, kind="proportion"))
    assert draws.max() == 1
    assert np.median(draws[..., -1]) > 0.93


def test_another_signal_sharpens_a_period_with_little_in():
    rng = np.random.default_rng(3)
    rate = 300 * np.exp(rng.normal(0, 0.25, (4, 40)).cumsum(axis=1))
    final = rng.poisson(rate)
    alone = released(final, lambda _, __, age: np.where(age > 0, 1, 0.005))
    other = replace(make_data(rate / 1000, kind="percent"), timeline=alone.timeline)
    guided = replace(alone, signals={"visits": other})
    spreads = [np.log1p(draws_of(data)[..., -1]).std(axis=0).mean() for data in (alone, guided)]
    assert spreads[1] < 0.75 * spreads[0]
    assert np.abs(errors(guided, final)).mean() < 0.7 * np.abs(errors(alone, final)).mean()


def test_later_releases_change_nothing():
    data = released(waves(), halving)
    day = data.timeline.days[20]
    other = restated(data, lambda releases: np.where(releases.day > day, 7.0, releases.value))
    np.testing.assert_array_equal(*(draws_of(x.as_of_day(day)) for x in (data, other)))


def test_the_user_can_refuse_it():
    data = released(waves(), halving)
    np.testing.assert_array_equal(repair(data, RepairOptions(nowcast=False)).values, data.values)
    newest = data.timeline.label(data.timeline.last_day)
    kept = repair(data, RepairOptions(keep=(f"p3={newest}",))).values[:, -1] == data.values[:, -1]
    assert kept.nonzero()[0].tolist() == [3]


def test_a_location_may_be_taken_twice_from_releases():
    data = released(waves(3, 5), halving)
    taken = data.signal.releases.of_locations(np.array([2, 0, 2]), 3)
    np.testing.assert_array_equal(taken.latest((3, 5)), data.values[[2, 0, 2]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_no_release_history_explodes(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 6]), rng.choice([2, 3, 6, 15, 40])
    steps = rng.normal(0, rng.choice([0.03, 0.4]), shape)
    final = rng.poisson(10 ** rng.uniform(-1, 6, (shape[0], 1)) * np.exp(steps.cumsum(axis=1)))
    pace, came = rng.uniform(0.02, 2, shape[1]), rng.random(shape[1]) < rng.choice([0.4, 1])
    data = released(
        final,
        lambda _, period, age: 1 - np.exp(-pace[period] * (age + seed % 2)),
        rng.choice(list(Cadence)),
        lambda period: came[period],
        seed,
    )
    faults = [1, 0, 1e-3, 10, -1, np.nan]
    fault = rng.choice(faults, len(data.signal.releases.value), p=[0.85] + [0.03] * 5)
    unit, kind = (1, "count") if seed % 3 else (10 ** rng.uniform(-8, 2), "rate")
    data = restated(data, lambda releases: np.rint(releases.value * fault) * unit, kind=kind)
    data = replace(data, signal=replace(data.signal, values=data.values.clip(0)))
    if (draws := draws_of(data)) is not None:
        so_far = data.values[:, -draws.shape[2] :]
        highest = np.fmax.reduce(data.signal.releases.value, initial=0) + unit
        assert (np.isnan(draws) == np.isnan(so_far)).all()
        draws = np.nan_to_num(draws)
        assert draws.min() >= 0
        assert np.median(draws, axis=0).max() < 10 * highest
        assert draws.max() < 100 * highest


def test_flusights_newest_week_is_a_fifth_closer():
    folder = shared_path("data/flusight")
    data = epitide.read(folder / "vintages.parquet", version_column="reference_date")
    truth = pl.read_parquet(folder / "truth.parquet").rename({"value": "final"})
    newest = pl.concat(
        epitide.nowcast(data.as_of_day(day)).summary(1) for day in data.signal.releases.days[-22::3]
    ).join(truth, on=["location", "date"])
    before, after = (
        newest.select((pl.col(name).log1p() - pl.col("final").log1p()).abs().mean()).item()
        for name in ("reported", "median")
    )
    assert after < 0.8 * before


def test_a_long_weekend_leaves_the_final_count_in_range():
    final = np.random.default_rng(0).poisson(300, (8, 90))
    working_days = np.cumsum(~np.isin(np.arange(90), [87, 88]))

    def share(_, period, age):
        waited = working_days[np.minimum(period + age, 89)] - working_days[period]
        return 1 - 0.7 * 0.85**waited

    data = released(final, share, DAY)
    totals = draws_of(data)[..., -14:].sum(axis=(1, 2))
    low, high = np.quantile(totals, [0.025, 0.975])
    assert 0.8 * high < final[:, -14:].sum() < high
    assert low > 0.75 * final[:, -14:].sum()


def test_a_place_whose_late_revisions_come_in_spells_has_wider_ranges():
    final = np.random.default_rng(0).poisson(3000, (8, 60))

    def share(place, week, age):
        late = np.where(place > 0, 0.1, np.where(week // 4 % 2, 0.02, 0.18))
        return 1 - late * (age < 9) - 0.2 * (age < 1)

    data = released(final, share)
    swing = completion(data, data.signal).growth.far_swing[:, 0]
    assert swing[0] > 0.4 > 0.2 > swing[1:].max()


def test_holidays_are_found_and_a_lasting_slowdown_soon_is_not_one():
    expected = np.full((40, 3, 1), 200.0)
    rises = np.random.default_rng(0).poisson(expected) * 1.0
    rises[11:13], rises[13], rises[[18, 20], 1], rises[25], rises[30:] = 20, 350, 30, 20, 60
    lost = days_lost(rises, expected, np.ones(3, bool), np.ones((3, 1)))[..., 0]
    np.testing.assert_array_equal(lost[[10, 12, 13, 20]], [[0] * 3, [1] * 3, [-1] * 3, [0, 1, 0]])
    assert not lost[25].any()
    assert not lost[36:].any()
