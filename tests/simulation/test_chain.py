import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import epitide
from epitide.core.cadence import Cadence
from epitide.simulation.calendar import draw_calendar, weeks_from
from epitide.simulation.chain import System, observe
from epitide.simulation.dynamics.compartments import Compartments, compartment_epidemic
from epitide.simulation.dynamics.renewal import Renewal, renewal_epidemic
from epitide.simulation.dynamics.returning import returning_strains
from epitide.simulation.dynamics.strains import competing_strains
from epitide.simulation.epidemic import Epidemic
from epitide.simulation.events import Detection
from epitide.simulation.releases import Lateness, known_so_far, triangle
from epitide.simulation.reporting import Reporting

EXACT = {"reported_share": 1, "noise": 0, "weekend_dip": 0}


def people(seed=0, days=120, level=50):
    rng = np.random.default_rng(seed)
    return rng, Epidemic(rng.poisson(level, (2, 3, days)).astype(float), people=True)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from(Cadence), st.floats(0, 1), st.integers(0, 400))
def test_delays_batches_and_periods_lose_nobody(seed, cadence, unbatched, first_day):
    rng, epidemic = people(seed, 190)
    epidemic.infections[..., 100:] = 0
    periods = len(System(cadence=cadence, first_day=first_day).period_ends(190))
    closed = (rng.random((2, 3, periods)) < 0.5) & (np.arange(periods) < periods - 1)
    system = System(
        cadence=cadence,
        first_day=first_day,
        detection=Detection(delay=rng.random((2, 1, 10))),
        reporting=Reporting(closed=closed, unbatched=unbatched),
    )
    reported = observe(rng, epidemic, system).reported
    np.testing.assert_array_equal(reported.sum(axis=-1), epidemic.infections.sum(axis=-1))


def test_a_backlog_is_in_the_file_and_not_in_the_final_counts():
    rng, epidemic = people()
    dump = 10.0 * (np.arange(120) == 60)
    seen = observe(rng, epidemic, System(cadence=Cadence.DAY, reporting=Reporting(backlog=dump)))
    np.testing.assert_array_equal(seen.final, epidemic.infections)
    np.testing.assert_array_equal(seen.reported, seen.final + seen.backlog)
    np.testing.assert_allclose(seen.backlog[..., 60], 510, rtol=0.2)


def test_releases_fill_in_as_an_exponential_delay_says():
    rng, epidemic = people(level=10_000)
    final, lateness = epidemic.infections, Lateness(mean_days=3.0, shape=1.0)
    expected = 1 - np.exp(-(np.arange(5) + 0.5) / 3)
    shown = triangle(rng, final, lateness, Cadence.DAY, 20)
    np.testing.assert_allclose(shown.sum((0, 1, 2))[:5] / final.sum(), expected, atol=0.002)
    np.testing.assert_array_equal(shown[..., -1], final)
    so_far = known_so_far(rng, final, lateness, Cadence.DAY) / final
    np.testing.assert_allclose(so_far.mean((0, 1))[:-6:-1], expected, atol=0.01)


def test_superspreading_adds_variance_and_keeps_the_mean():
    def offspring(superspreading):
        seeds = 200.0 * (np.arange(2) == 0)
        model = Renewal(
            r0=np.full((4000, 1, 2), 1.5),
            kernels=np.ones((1, 1, 1)),
            imported=seeds,
            superspreading=superspreading,
        )
        return renewal_epidemic(np.random.default_rng(0), model).infections[:, 0, 1]

    plain, bursty = offspring(0.0), offspring(20.0)
    assert (plain.mean(), bursty.mean()) == pytest.approx((300, 300), rel=0.01)
    assert plain.var() == pytest.approx(300, rel=0.1)
    assert bursty.var() > 2 * plain.var()


def test_vaccination_empties_the_susceptible_at_its_rate():
    model = Compartments(transmission=np.zeros((1, 1, 50)), removal=0.2, vaccination=0.02)
    left = compartment_epidemic(model).hidden["susceptible"][0, 0, -1]
    assert left == pytest.approx(np.exp(-1), rel=1e-3)


def test_the_strains_own_rt_is_above_1_when_they_grow():
    rng = np.random.default_rng(0)
    epidemic = competing_strains(rng, 1, 200, draw_calendar(rng, 30))
    growth = np.diff(np.log(epidemic.infections), axis=-1)
    clear = np.abs(growth) > 0.15
    assert ((epidemic.hidden["rt"][..., 1:] > 1) == (growth > 0))[clear].mean() > 0.9


def test_groups_share_out_one_epidemic():
    whole, split = epitide.simulate(**EXACT), epitide.simulate(groups=3, **EXACT)
    np.testing.assert_array_equal(split.data.values.sum(axis=0), whole.data.values[0])
    assert split.to_frame()["group"].n_unique() == split.truth["group"].n_unique() == 3


def test_months_are_whole_calendar_months():
    daily, monthly = epitide.simulate(), epitide.simulate(monthly=True)
    by_month = daily.to_frame().group_by(pl.col("date").dt.month_end()).agg(pl.sum("cases"))
    assert monthly.to_frame().select("date", "cases").equals(by_month.sort("date")[1:-1])


def test_a_further_signal_follows_the_same_epidemic_later():
    data = epitide.simulate("sir", signals=1, days=200, **EXACT).data
    first, second = data.values[0], data.signals["signal_1"].values[0]
    assert second.sum() / first.sum() == pytest.approx(0.5, rel=0.02)
    days = np.arange(200)
    assert days @ second / second.sum() - days @ first / first.sum() == pytest.approx(3, abs=0.3)


def test_releases_read_back_with_a_short_end():
    simulation = epitide.simulate(late_days=3, days=60)
    data = epitide.read(simulation.to_frame(), version_column="release", repair=False)
    np.testing.assert_array_equal(data.values, simulation.data.values)
    final = simulation.truth["final_cases"].to_numpy()
    np.testing.assert_array_equal(data.values[0, :40], final[:40])
    assert data.values[0, -1] < 0.2 * final[-1]


def test_returning_strains_peak_in_their_season_but_not_like_clockwork():
    rng = np.random.default_rng(0)
    calendar = draw_calendar(rng, 60)
    curves = returning_strains(rng, 1, 520, calendar).infections
    assert (curves > 0).all()
    peaks = curves.reshape(60, 1, 10, 52).argmax(axis=-1) + 52 * np.arange(10)
    assert 2 < np.median(np.abs(weeks_from(peaks, calendar.season))) < 6
