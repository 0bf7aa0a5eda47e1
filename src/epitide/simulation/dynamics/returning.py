"""Respiratory seasons: strains that return each winter, and the pandemics that upset them."""

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.simulation.calendar import YEAR, Calendar
from epitide.simulation.draws import Rng, fading_sum, log_uniform, smooth_drift, sometimes
from epitide.simulation.dynamics.waves import holiday_factor
from epitide.simulation.epidemic import Epidemic

STRAINS = 3


def returning_strains(rng: Rng, places: int, weeks: int, calendar: Calendar) -> Epidemic:
    """Strains that come early or late, above a seasonal floor of other causes."""
    panel = calendar.season.shape
    place, week = (panel[0], places, 1), np.arange(weeks, dtype=np.float32)
    usual = calendar.season % YEAR + rng.normal(0, 1, place) * log_uniform(rng, 0.3, 3, panel)
    timing_sd, size_sd = log_uniform(rng, 1.7, 7, panel), log_uniform(rng, 0.25, 1, panel)
    speed, skew = log_uniform(rng, 0.17, 0.75, panel), log_uniform(rng, 0.5, 1.3, panel)
    local, years = log_uniform(rng, 0.12, 0.7, panel), int(weeks / YEAR) + 5
    total = np.zeros((*place[:2], weeks), np.float32)
    for strain in range(STRAINS):
        share = sometimes(rng, 0.6, panel) * rng.uniform(0.1, 0.7, panel) if strain else 1
        centre = usual + (rng.uniform(-8, 10, panel) if strain else 0)
        common, own = (rng.normal(0, 1, (3, panel[0], n, years)) for n in (1, places))
        early, size, pace = common + local * own
        # Which lesser strain gets its turn, and when, is even less regular than the main one.
        whim = 1.5 if strain else 1
        # A well-matched strain comes sooner, grows faster and infects more.
        height = share * np.exp(whim * size_sd * (0.9 * size + 0.35 * early))
        rise = speed * np.exp(0.2 * pace + 0.1 * size)
        peak = centre + YEAR * (np.arange(years) - 2) - whim * timing_sd * early
        before = ((week - centre) // YEAR + 2).clip(0, years - 2).astype(int)
        for year in (before, before + 1):
            top, rate, when = (
                np.take_along_axis(a.astype(np.float32), year, axis=2) for a in (height, rise, peak)
            )
            total += top * _wave(rate * (week - when), skew)
    novel = sometimes(rng, 0.4, panel) * log_uniform(rng, 0.5, 4, panel)
    arrival = rng.uniform(0, weeks, panel) + rng.normal(0, 2, place)
    total += novel * rng.lognormal(0, 0.4, place) * _wave(1.3 * speed * (week - arrival), skew)

    # Weather, school terms and behaviour dent and split the waves.
    dents = smooth_drift(rng, (*panel[:2], weeks), 2.5) + 0.7 * smooth_drift(rng, total.shape, 2.5)
    total *= np.exp(rng.uniform(0.03, 0.3, panel) * dents) * holiday_factor(
        rng, week, calendar.holiday
    )
    floor = np.where(
        sometimes(rng, 0.55, panel),
        log_uniform(rng, 0.1, 1, panel),
        log_uniform(rng, 2e-3, 0.1, panel),
    )
    season = rng.uniform(0.1, 0.8, panel) * np.cos(2 * np.pi / YEAR * (week - usual))
    distancing = _distancing(rng, week, panel)
    total = total * np.exp(-4 * distancing) + floor * np.exp(season - 0.7 * distancing)
    return Epidemic(total.astype(np.float32), Cadence.WEEK)


def _wave(progress: Floats, skew: Floats) -> Floats:
    """Growth that turns into decline `skew` times as fast, with a peak of 1 where progress is 0."""
    skew, progress = skew.astype(np.float32), progress.astype(np.float32)
    up, down = (np.exp((side * progress).clip(-30, 30)) for side in (-1, skew))
    return (1 + skew) / (skew * up + down)


def _distancing(rng: Rng, week: Floats, panel: tuple[int, ...]) -> Floats:
    """From 0 to 1: measures against another disease, which can cancel a whole season."""
    start = rng.uniform(0, len(week), panel)
    during = (start < week) & (week < start + rng.uniform(20, 90, panel))
    memory = 2.3
    return fading_sum(sometimes(rng, 0.25, panel) * during, memory) * -np.expm1(-1 / memory)
