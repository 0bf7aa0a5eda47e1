import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from support import make_data

import epitide
from epitide.core.cadence import Cadence
from epitide.core.delays import gamma_delay
from epitide.core.generation import gamma_interval
from epitide.core.timeline import Timeline
from epitide.models.epinode import EpiNode, network
from epitide.models.epinode.ahead import ASCERTAINMENT_SWING, weeks_ahead
from epitide.models.epinode.channels import decompose
from epitide.models.epinode.quantities import CHANNELS, COMPARTMENTS, RATES
from epitide.models.epinode.sirs_fit import free_curve

QUICK = EpiNode(seasonal_sirs=False)
BAND = np.array([0.025, 0.5, 0.975])


def forced(week):
    return 1 + 0.25 * np.sin(2 * np.pi * week / 52.18)


def noisy(values, seed=0):
    return values * (1 + 0.05 * np.random.default_rng(seed).normal(size=np.shape(values)))


def seasons(weeks, places=1, seed=0):
    """Yearly waves that vary in timing and size, as counts."""
    rng, time = np.random.default_rng(seed), np.arange(weeks)
    curve = np.full((places, weeks), 30.0)
    for year in range(weeks // 52 + 1):
        peak = 52.18 * year + 30 + rng.normal(0, 3) + rng.normal(0, 1, (places, 1))
        curve += 600 * rng.lognormal(0, 0.3, (places, 1)) / np.cosh(0.35 * (time - peak))
    return rng.poisson(curve * rng.lognormal(0, 0.06, curve.shape)).astype(float)


def rmse(guess, truth):
    return np.sqrt(np.mean((guess - truth) ** 2))


def test_it_beats_last_year_and_covers_on_seasonal_waves():
    counts = seasons(520, places=4)
    errors, covered = [], []
    for origin in range(290, 468, 35):
        fit = EpiNode(seasonal_sirs=False).fit(make_data(counts[:, :origin], 7))
        low, middle, high = fit.forecast(52, samples=100).quantiles(BAND)
        truth, last_year = counts[:, origin : origin + 52], counts[:, origin - 52 : origin]
        errors.append([rmse(middle, truth), rmse(last_year, truth)])
        covered.append((low <= truth) & (truth <= high))
    ours, theirs = np.mean(errors, axis=0)
    assert ours < 0.85 * theirs
    assert 0.9 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("kind", ["proportion", "count"])
def test_seasonal_sirs_is_recovered_with_no_hints(solve_sirs, kind):
    truth = solve_sirs(232, factor=forced)
    curve = truth["infected"] if kind == "proportion" else 3e5 * truth["new"]
    fit = EpiNode().fit(make_data(noisy(curve)[:180].round(6), 7, kind=kind))
    bands = {name: band[:, 0] for name, band in fit.estimate().quantities.items()}
    assert np.abs(bands["effective_r"][2] / truth["effective_r"][:180] - 1).mean() < 0.05
    for name in ("transmission_rate", "recovery_rate", "waning_rate", "susceptible"):
        inside = (bands[name][0] <= truth[name][:180]) & (truth[name][:180] <= bands[name][4])
        assert inside.mean() > 0.85, name
    season, residual = (bands[f"transmission_change_{c}"][2, 1:] for c in CHANNELS[1:])
    assert rmse(season, np.diff(np.log(truth["transmission_rate"][:180]))) < 0.006
    assert np.abs(residual).mean() < 0.1 * np.abs(season).mean()
    middle = fit.forecast(52).quantiles(BAND)[1, 0]
    assert rmse(middle, curve[180:]) < 0.3 * rmse(curve[128:180], curve[180:])


@pytest.mark.parametrize("flow", [False, True])
def test_effective_r_follows_an_intervention_that_seasonal_sirs_cannot(solve_sirs, flow):
    truth = solve_sirs(120, factor=lambda week: 0.5 if 70 < week < 90 else 1.0, delta=0.04)
    data = (
        make_data(noisy(1e5 * truth["new"]).round(), 7)
        if flow
        else make_data(noisy(truth["infected"]), 7, kind="proportion")
    )
    fit = EpiNode(infectious_days=28).fit(data)
    assert fit.plain_sirs.count == 0
    bands = {name: band[:, 0] for name, band in fit.estimate().quantities.items()}
    assert np.abs(bands["effective_r"][2] / truth["effective_r"] - 1).mean() < 0.1
    low, high = bands["transmission_rate"][[0, 4]]
    assert np.mean((low <= truth["transmission_rate"]) & (truth["transmission_rate"] <= high)) > 0.9
    total = sum(bands[name][2] for name in ("susceptible", "infected", "recovered"))
    np.testing.assert_allclose(total, 1, atol=0.01)
    assert rmse(sum(bands[name][2] for name in CHANNELS), data.values[0]) < 0.1 * data.values.mean()


def test_an_unknown_infectious_period_widens_effective_r_and_is_noted():
    data = make_data(seasons(150), 7)
    vague, told = (replace(QUICK, infectious_days=d).fit(data).estimate() for d in (None, 3))
    widths = [np.ptp(e.quantities["effective_r"], axis=0).mean() for e in (vague, told)]
    assert widths[0] > 2 * widths[1]
    assert ["--disease" in " ".join(map(str, e.notes)) for e in (vague, told)] == [True, False]


def test_daily_rates_give_effective_r_of_exponential_growth():
    counts = np.random.default_rng(0).poisson(50 * np.exp(0.02 * np.arange(200)))
    for days in (60, 200):
        estimate = replace(QUICK, infectious_days=5).fit(make_data(counts[:days])).estimate()
        assert np.median(estimate.quantities["effective_r"][2]) == pytest.approx(1.1, abs=0.02)


def test_ten_years_stay_seasonal_and_bounded():
    counts = seasons(400)
    middle = QUICK.fit(make_data(counts, 7)).forecast(522, samples=100).quantiles(BAND)[1, 0]
    assert 0.5 < middle[-52:].mean() / counts.mean() < 1.5
    assert middle[-52:].max() > 4 * middle[-52:].min()


def test_an_early_outbreak_keeps_growing():
    counts = np.random.default_rng(0).poisson(5 * np.exp(0.1 * np.arange(42)))
    low, middle, high = EpiNode().fit(make_data(counts[:28])).forecast(14).quantiles(BAND)[:, 0]
    assert middle[6] > 1.3 * counts[21:28].mean()
    assert np.mean((low <= counts[28:]) & (counts[28:] <= high)) > 0.85


def test_daily_forecasts_keep_the_weekday_pattern():
    pattern = np.array([1.3, 1.2, 1.1, 1.1, 1.1, 0.8, 0.4])
    counts = np.random.default_rng(0).poisson(500 * np.resize(pattern, 101))
    middle = QUICK.fit(make_data(counts)).forecast(7).quantiles(BAND)[1, 0]
    np.testing.assert_allclose(middle, 500 * np.roll(pattern, -101), rtol=0.12)


def test_every_daily_horizon_is_served():
    fit = QUICK.fit(make_data(seasons(60)))
    for horizon in range(1, 16):
        assert np.isfinite(fit.forecast(horizon, samples=5).paths[:, 0, horizon - 1]).all()


@pytest.mark.parametrize("days", [100, 200])
def test_a_daily_wave_is_recognised_as_sirs(solve_sirs, days):
    truth = solve_sirs(days + 11, beta=0.25, gamma=0.1, delta=0.004)
    counts = np.random.default_rng(0).poisson(2e5 * truth["new"])
    fit = EpiNode().fit(make_data(counts[:days]))
    middle = fit.forecast(11).quantiles(BAND)[1, 0]
    np.testing.assert_allclose(middle, 2e5 * truth["new"][days:], rtol=0.15)
    estimated = fit.estimate().quantities["effective_r"][2, 0]
    assert np.abs(estimated / truth["effective_r"][:days] - 1).mean() < 0.1


def test_a_nowcast_widens_the_paths():
    data = make_data(seasons(100), 7)
    doubt = np.where(np.arange(100) == 99, 0.5, 0)[None]
    unsure = replace(data, signal=replace(data.signal, log_sd=doubt))
    sure_sd, unsure_sd = (np.log1p(QUICK.fit(d).forecast(1).paths).std() for d in (data, unsure))
    assert unsure_sd == pytest.approx(np.hypot(sure_sd, 0.5), rel=0.15)


def test_places_see_each_other_but_not_totals():
    counts = seasons(130, places=3)
    surge = counts * np.where((np.arange(3) > 0)[:, None] & (np.arange(130) > 126), 3, 1)

    def first_place(model, values, **fields):
        return model.fit(make_data(values, 7, **fields)).forecast(3).paths[:, 0]

    assert np.median(first_place(QUICK, surge)) > np.median(first_place(QUICK, counts))
    for model, fields in ((replace(QUICK, coupled=False), {}), (QUICK, {"totals": {"p1", "p2"}})):
        same = (first_place(model, values, **fields) for values in (counts, surge))
        np.testing.assert_array_equal(*same)


def with_weights(fit, change):
    return replace(fit, arrays={name: change(name, array) for name, array in fit.arrays.items()})


@pytest.mark.parametrize(
    ("layer", "quantity"),
    [
        *((f"past_{channel}_field", "effective_r") for channel in CHANNELS),
        ("encoded", "waning_rate"),
        ("encoded", "susceptible"),
    ],
)
def test_rates_come_from_the_network(layer, quantity):
    fit = replace(QUICK, infectious_days=4).fit(make_data(seasons(160), 7))
    broken = with_weights(fit, lambda name, array: -array if f"/{layer}" in name else array)
    before, after = (each.estimate().quantities[quantity] for each in (fit, broken))
    assert np.abs(after / before - 1).max() > 0.005


def test_a_path_is_the_solution_of_its_own_rates():
    (draws,) = (
        replace(QUICK, infectious_days=7).fit(make_data(seasons(160), 7)).sampler.draws(30, 50)
    )
    weeks = draws.weeks
    infected = weeks.infections / weeks.recovery
    recovered = 1 - weeks.susceptible[1:] - infected[:-1]
    gained = recovered[1:] - recovered[:-1] * np.exp(-weeks.waning[1:-1])
    assert np.median(np.abs(gained / weeks.infections[1:-1] - 1)) < 0.01
    growth = (weeks.transmission * weeks.susceptible - weeks.recovery)[1:]
    assert (
        np.median(np.abs(np.diff(np.log(infected), axis=0) - growth) / (weeks.imported[1:] + 0.01))
        < 3
    )
    reported = weeks.expected - np.log(
        infected / draws.parameters.generation / draws.parameters.infected_per_count
    )
    assert np.abs(reported).max() <= ASCERTAINMENT_SWING + 1e-3


def test_rates_end_where_the_forecast_begins():
    fit = replace(QUICK, infectious_days=4).fit(make_data(seasons(190), 7))
    ((_, ahead),) = fit.trajectories(4, 200)
    newest = fit.estimate().quantities["susceptible"][[1, 2, 3], 0, -1]
    np.testing.assert_allclose(np.quantile(ahead.susceptible, [0.25, 0.5, 0.75]), newest, atol=0.03)


def test_fewer_people_cannot_be_infected_than_were_counted():
    counts = seasons(45)
    data = make_data(counts, 7, population=np.array([2 * counts.sum()]))
    assert QUICK.fit(data).estimate().quantities["susceptible"][3, 0, -1] < 0.7


def test_quantities_that_rest_on_priors_are_marked():
    data = make_data(seasons(110), 7)
    vague, told = (replace(QUICK, infectious_days=d).fit(data).estimate() for d in (None, 3))
    assert set(told.assumed) == {*RATES, *COMPARTMENTS}
    assert set(vague.assumed) == {*told.assumed, "effective_r"}


def test_effective_r_uses_the_shape_of_the_generation_interval():
    counts = np.random.default_rng(0).poisson(20 * np.exp(0.06 * np.arange(90)))
    interval = gamma_interval(12, 2)
    estimate = QUICK.fit(make_data(counts, generation=(interval,))).estimate()
    lotka = 1 / (interval.pmf @ np.exp(-0.06 * interval.lags))
    assert np.median(estimate.quantities["effective_r"][2]) == pytest.approx(lotka, rel=0.06)


def test_a_delay_moves_effective_r_back_to_the_time_of_infection():
    plain = make_data(seasons(104), 7, generation=(gamma_interval(4, 2),))
    late = replace(plain, delay=(gamma_delay(14, 5, "test"),))
    now, then = (QUICK.fit(d).estimate().quantities["effective_r"][2, 0] for d in (plain, late))
    assert np.argmin([rmse(then[5:90], now[5 + lag : 90 + lag]) for lag in range(5)]) == 2


def test_months_keep_their_season_and_their_totals():
    month = np.arange(132)
    mean = 300 * np.exp(np.sin(2 * np.pi * month / 12))
    counts = np.random.default_rng(0).poisson(mean[:120])
    data = replace(make_data(counts), timeline=Timeline(16_466, 120, Cadence.MONTH))
    fit = EpiNode(infectious_days=16).fit(data)
    np.testing.assert_allclose(fit.forecast(12).quantiles(BAND)[1, 0], mean[120:], rtol=0.3)
    growth = 2 * np.pi / 365.25 * np.cos(2 * np.pi * month[:120] / 12)
    assert rmse(fit.estimate().quantities["effective_r"][2, 0], 1 + 16 * growth) < 0.1


def test_the_next_month_is_covered_though_interpolated_weeks_look_smooth():
    rng = np.random.default_rng(0)
    season = 300 * np.exp(np.sin(2 * np.pi * np.arange(61) / 12))
    counts = rng.poisson(season * rng.lognormal(0, 0.25, (150, 61)))
    data = replace(make_data(counts[:, :60]), timeline=Timeline(16_466, 60, Cadence.MONTH))
    low, _, high = QUICK.fit(data).forecast(1, samples=200).quantiles(BAND)[..., 0]
    assert np.mean((low <= counts[:, 60]) & (counts[:, 60] <= high)) > 0.88


def test_training_months_keep_the_level_and_the_gaps_of_their_weeks():
    from training.epinode.examples import by_month

    weeks = np.full((2, 28), 70.0)
    weeks[1, -6] = np.nan
    seen = by_month(weeks)
    assert np.isnan(seen[0]).tolist() == [True] * 2 + [False] * 26
    assert np.flatnonzero(np.isnan(seen[1]))[2:].tolist() == [20, 21, 22, 23]
    np.testing.assert_allclose(seen[np.isfinite(seen)], 70)


def test_the_channels_find_a_season_beside_a_trend_and_one_odd_year():
    week = np.arange(420)
    season = np.sin(2 * np.pi * week / 52.18)
    logs = (season + week / 400 + 3 * (np.abs(week - 200) < 6))[None].astype(np.float32)
    channels = decompose(logs, np.isfinite(logs))
    np.testing.assert_allclose(sum(channels[:3]), logs, atol=1e-5)
    assert rmse(channels.season[0], season) < 0.1
    assert rmse(channels.cycle[0], np.sin(2 * np.pi * np.arange(420, 472) / 52.18)) < 0.1


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([np.nan, 0.0, 1.0, 7.0, 300.0, 1e9]), min_size=1, max_size=40),
    st.sampled_from([1, 7]),
    st.sampled_from(["count", "rate"]),
)
def test_any_series_gives_finite_results_or_a_reason(values, step_days, kind):
    fit = EpiNode().fit(make_data(values, step_days, kind=kind))
    if np.isnan(values).all():
        assert fit.forecast(9).failures
        assert fit.estimate().failures
        return
    for result in (
        fit.forecast(9, samples=20),
        epitide.scenario(fit, 9, change=200, escape=50, samples=20),
    ):
        assert (np.isfinite(result.paths) & (result.paths >= 0)).all()
    estimate = fit.estimate()
    newest = estimate.quantities["effective_r"][:, 0, np.isfinite(values)]
    assert estimate.failures or (np.isfinite(newest) & (newest > 0)).all()


def test_the_unit_of_a_rate_does_not_matter():
    values = seasons(120) / 100
    small, large = (QUICK.fit(make_data(values * k, 7, kind="rate")).forecast(4) for k in (1, 1024))
    np.testing.assert_allclose(small.paths * 1024, large.paths, rtol=1e-3)


def test_the_smoother_gives_the_gaussian_evidence():
    levels = np.log([20, 31, np.nan, 70, 90, 85])
    curve = free_curve.on_grid(levels, np.full(6, 0.02), 7, np.array([0.1]), np.array([0.3]))
    growth = 0.3**2 * np.exp(-np.abs(np.arange(5)[:, None] - np.arange(5)) * 7 / 56)
    summed, known = np.tri(6, 5, -1), np.isfinite(curve.levels)
    covariance = 9 + summed @ growth @ summed.T + np.diag(curve.sampling + 0.01)
    density = multivariate_normal(np.full(5, curve.levels[0]), covariance[known][:, known])
    assert curve.evidence == pytest.approx(density.logpdf(curve.levels[known]))


def test_jax_trains_the_same_network_that_numpy_runs():
    from epitide.numerics.backend import jax
    from training.epinode.examples import sample

    def expected(weights, origin, normal):
        noise, (context, encoded) = network.Noise(*normal[:-2]), network.encode(weights, origin)
        drawn = network.parameters(origin, encoded, noise)
        ahead = weeks_ahead(weights, origin, context, encoded, drawn, noise, normal[-2:])
        return ahead[1].expected

    rng = np.random.default_rng(0)
    origin = sample(rng).near.origin
    normal = rng.standard_normal((len(network.Noise._fields) + 2, len(origin.level), 3), np.float32)
    arguments = (QUICK.fit(make_data([1.0], 7)).sampler.weights, origin, normal)
    np.testing.assert_allclose(jax.jit(expected)(*arguments), expected(*arguments), atol=2e-3)


def test_the_default_does_not_load_jax():
    code = (
        "import sys, epitide, polars as pl; "
        "fit = epitide.fit(pl.DataFrame({'day': range(1, 31), 'cases': range(5, 65, 2)})); "
        "fit.estimate(); epitide.scenario(fit, change=-5); sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
