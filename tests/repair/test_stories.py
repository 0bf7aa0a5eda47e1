"""Ends that can be read two ways keep both readings, all the way to the forecast."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from support import make_data

import epitide
from epitide.core.cadence import Cadence
from epitide.core.forecast import Forecast
from epitide.core.levels import HUB_LEVELS
from epitide.core.repair_options import RepairOptions
from epitide.models.shared.doubt import mixed_quantiles, stories
from epitide.repair import repair
from epitide.repair.stories.to_come import still_to_come
from epitide.repair.stories.trend import Pace, Trend, ahead, drawn_levels, updated


def steady(periods, level, seed=0):
    return np.random.default_rng(seed).poisson(level, periods) * 1.0


def newest_range(data, periods=1):
    return np.quantile(data.signal.draws[:, 0, -periods:].sum(axis=1), [0.025, 0.975])


@pytest.mark.parametrize(("level", "spike"), [(3, 58), (20, 1000), (300, 6000)])
def test_a_spike_on_the_newest_day_stands_and_both_readings_are_drawn(level, spike):
    data = repair(make_data([*steady(60, level), spike]))
    assert data.values[0, -1] == spike
    low, high = newest_range(data)
    assert low < 1.3 * level
    assert high == spike
    assert f"{spike:,}" in data.open_questions["p0"]
    assert data.notes[0].text == data.open_questions["p0"]


def test_a_spike_with_a_tail_is_a_real_outbreak():
    data = repair(make_data([*steady(50, 4), 80, 25, 8, 3, 3, 5]))
    np.testing.assert_array_equal(data.values, data.signal.reported)


@pytest.mark.parametrize("after", [[12], [0] * 20])
def test_no_case_is_moved_across_a_long_silence(after):
    data = repair(
        make_data([*steady(30, 20), *[0] * 100, 45, *after]), RepairOptions(nowcast=False)
    )
    assert data.values[0, 130] == 45
    assert np.nansum(data.values[0, :30]) == steady(30, 20).sum()


def test_a_weekly_batch_on_top_of_daily_counts_is_no_backlog():
    values = steady(84, 5)
    values[4::7] += 200 * 1.1 ** np.arange(12) // 1
    data = repair(make_data(values))
    np.testing.assert_array_equal(data.values[0, 4::7], values[4::7])
    assert not data.open_questions


@pytest.mark.parametrize(("step_days", "shares"), [(7, [0.27]), (1, [0.8, 0.6, 0.4, 0.2, 0.05])])
def test_a_low_end_is_said_and_its_range_holds_the_full_count(step_days, shares):
    final = steady(60, 400)
    values = np.rint(final * np.r_[np.ones(60 - len(shares)), shares])
    data = repair(make_data(values, step_days))
    low, high = newest_range(data, len(shares))
    assert low < final[-len(shares) :].sum() < high < 4 * final[-len(shares) :].sum()
    assert "incomplete" in data.open_questions["p0"]


def test_a_fall_that_has_levelled_off_is_real():
    data = repair(make_data([*steady(60, 500), *steady(10, 100)]))
    np.testing.assert_array_equal(data.values, data.signal.reported)
    assert not data.open_questions


def test_onset_dates_are_evidence_of_an_incomplete_end():
    data = make_data([*steady(50, 12), 10, 8, 9, 5, 4])
    by_onset = replace(data, signal=replace(data.signal, lagging=True))
    assert repair(by_onset).values[0, -3:].sum() > 1.2 * repair(data).values[0, -3:].sum()


def test_a_week_that_has_not_ended_is_partial():
    data = make_data([*steady(40, 700), 520], 7)
    partial = repair(replace(data, known_on=data.timeline.last_day - 2))
    assert partial.values[0, -1] == pytest.approx(720, rel=0.15)
    assert "partial" in partial.open_questions["p0"]


def test_the_user_can_vouch_for_a_low_end():
    data = make_data([*steady(40, 700), 150], 7)
    newest = str(data.timeline.label(data.timeline.last_day))
    for options in (RepairOptions(keep=(newest,)), RepairOptions(nowcast=False)):
        vouched = repair(data, options)
        assert (vouched.values[0, -1], vouched.signal.draws, vouched.open_questions) == (
            150,
            None,
            {},
        )


@pytest.mark.parametrize("step_days", [1, 7])
def test_steady_counts_raise_few_questions(step_days):
    rng = np.random.default_rng(0)
    data = repair(make_data(rng.poisson(np.geomspace(1, 5000, 200)[:, None], (200, 70)), step_days))
    assert len(data.open_questions) <= 4


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([0, 0, 1, 3, 40, 900, 1e6, -20, np.nan]), min_size=1, max_size=70),
    st.sampled_from([1, 7]),
    st.sampled_from(["count", "rate"]),
    st.booleans(),
)
def test_draws_stay_within_what_the_data_could_mean(values, step_days, kind, lagging):
    data = make_data(values, step_days, kind=kind)
    signal = repair(replace(data, signal=replace(data.signal, lagging=lagging))).signal
    highest = max(np.nansum(np.abs(values)), 1)
    for cells in (signal.values, signal.draws):
        assert cells is None or not ((cells < 0) | (cells > 32 * highest)).any()


def test_a_mixtures_quantiles_match_those_of_its_samples():
    means, weights = np.array([0.0, 4.0]), np.array([0.8, 0.2])
    each = (means[:, None] + norm.ppf(HUB_LEVELS))[:, :, None]
    mixed = mixed_quantiles(each, weights[:, None], HUB_LEVELS)[:, 0]
    np.testing.assert_allclose(norm.cdf(mixed[:, None] - means) @ weights, HUB_LEVELS, atol=1e-4)


def test_an_unlikely_story_is_kept_with_its_own_chance():
    data = make_data(steady(30, 20))
    draws = np.where(np.arange(400) < 20, 1000, steady(400, 20))[:, None, None]
    told = stories(replace(data, signal=replace(data.signal, draws=draws)))
    assert [story.weight[0] for story in told if story.data.values[0, -1] == 1000] == [0.05]
    assert sum(story.weight[0] for story in told) == pytest.approx(1)


@dataclass(frozen=True)
class Repeat:
    """Knows nothing of doubt: it repeats the newest value."""

    name = "repeat"
    data: object = None

    def fit(self, data, *, seed=0):
        return Repeat(data)

    def forecast(self, horizon, *, samples=1000):
        paths = np.tile(self.data.values[:, -1:], (samples, 1, horizon))
        return Forecast(model=self.name, data=self.data, paths=paths)


def test_any_model_is_run_on_both_readings_and_each_path_follows_its_own_draw():
    result = epitide.forecast(make_data([*steady(60, 20), 1000]), 1, model=Repeat())
    real = result.recent_paths(1)[:, 0, 0] == 1000
    assert 0.03 < real.mean() < 0.9
    assert (result.paths[real, 0, 0] == 1000).all()
    assert np.median(result.paths[~real, 0, 0]) < 50


def test_a_calm_series_is_completed_closely():
    shown = np.rint(steady(60, 30, 1) * np.r_[np.ones(54), 0.35, 0.1, 0.1, 0.05, 0, 0])
    to_come = still_to_come(np.random.default_rng(0), shown[None], Cadence.DAY, 400)
    low, high = np.quantile(to_come[:, 0, -7:].sum(axis=1) + shown[-7:].sum(), [0.25, 0.75])
    assert 130 < low < 210 < high < 290


def test_a_completed_end_keeps_its_trend_and_weekdays():
    day = np.arange(56)
    rate = 400 * np.exp(0.03 * day) * np.where(day % 7 == 4, 0.3, 1)
    shown = np.random.default_rng(0).poisson(rate * (1 - np.exp(-(55.5 - day) / 3))) * 1.0
    to_come = still_to_come(np.random.default_rng(0), shown[None], Cadence.DAY, 400)
    middle = np.median(to_come[:, 0, -7:], axis=0) + shown[-7:]
    np.testing.assert_allclose(middle, rate[-7:], rtol=0.15)


def test_the_trends_draws_match_the_exact_normal_posterior():
    rng, seen, noise = np.random.default_rng(0), np.array([0.3, 0.1, 0.9, 1.0]), 0.2
    pace, filtered = Pace(np.array(0.05), np.array(0.02), 0.9), []
    trend = Trend(*(np.full(20_000, each) for each in (0, 0, 1, 0, 0.1)))
    for value in seen:
        filtered.append(trend := updated(ahead(trend, pace), value, np.array(noise)))
    drawn = drawn_levels(rng, filtered, [pace] * 4)
    # Each level as a sum of independent shocks: the start, then two for each period.
    shocks, levels = np.diag(np.sqrt([1, 0.1, *[0.05, 0.02] * 4])), []
    level, slope = shocks[:2]
    for own, turn in shocks[2:].reshape(4, 2, -1):
        level, slope = level + slope + own, 0.9 * slope + turn
        levels.append(level)
    prior = np.array(levels) @ np.transpose(levels)
    gain = prior @ np.linalg.inv(prior + noise * np.eye(4))
    np.testing.assert_allclose(drawn.mean(axis=0), gain @ seen, atol=0.01)
    np.testing.assert_allclose(np.cov(drawn.T), prior - gain @ prior, atol=0.005)


def test_a_backlog_gives_way_to_the_usual_count():
    last = repair(make_data([*steady(60, 300, 1), 6000])).signal.draws[:, 0, -1]
    low, high = np.quantile(last[last < 6000], [0.25, 0.75])
    assert 270 < low < 300 < high < 330


@pytest.mark.parametrize(("others", "lifted"), [(0.3, True), (1, False)])
def test_a_drop_in_every_place_is_stronger_evidence_than_a_drop_in_one(others, lifted):
    values = np.array([steady(40, level, seed) for seed, level in enumerate([15, *[900] * 6])])
    values[0, -1], values[1:, -1] = 6, np.rint(others * values[1:, -1])
    assert (repair(make_data(values, 7)).values[0, -1] > 9) == lifted


@pytest.mark.parametrize("end", [[10, 3, 4, 2, 0, 0], [31, 29, 700]])
def test_a_flat_series_with_a_doubtful_end_has_no_verdict(end):
    result = epitide.report(make_data([*steady(54, 30), *end]), origins=0)
    assert result.to_frame()["verdict"].item() == "unclear"
