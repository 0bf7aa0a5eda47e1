"""Epidemic curves with no mechanism, since real ones follow none exactly. Scale is arbitrary."""

from dataclasses import replace

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.simulation.calendar import YEAR, Calendar, holiday_growth
from epitide.simulation.draws import Rng, fading_sum, log_uniform, smooth_drift, sometimes
from epitide.simulation.epidemic import Epidemic

SURGES = 4


def holiday_factor(rng: Rng, week: Floats, holiday: Floats) -> Floats:
    """For curves with no mechanism: what a holiday gains or loses is made up in the weeks after."""
    memory = log_uniform(rng, 1.5, 6, holiday.shape)
    return np.exp(fading_sum(holiday_growth(rng, week, holiday), memory))


def yearly_waves(rng: Rng, places: int, weeks: int, calendar: Calendar) -> Epidemic:
    """One main wave a year and lesser ones beside it, from clockwork to barely regular."""
    panels, panel = len(calendar.season), calendar.season.shape
    week = np.arange(weeks, dtype=np.float32)
    usual = calendar.season + rng.normal(0, 3, panel)
    habit = rng.normal(0, 1, (panels, places, 1)) * log_uniform(rng, 0.4, 4, panel)
    timing_sd, height_sd = log_uniform(rng, 1.2, 7, panel), log_uniform(rng, 0.3, 1.2, panel)
    local_sd, rise = log_uniform(rng, 0.7, 4, panel), log_uniform(rng, 0.13, 0.6, panel)
    lesser = log_uniform(rng, 0.15, 1, panel)
    off_season = sometimes(rng, 0.15, panel) * log_uniform(rng, 0.2, 1.3, panel)
    season_long = sometimes(rng, 0.6, panel) * log_uniform(rng, 0.1, 0.9, panel)
    total = np.zeros((panels, places, weeks), np.float32)
    for year in range(-1, int(weeks / YEAR) + 2):
        main = usual % YEAR + year * YEAR + timing_sd * rng.normal(0, 1, panel) + habit
        size = np.exp(height_sd * rng.normal(0, 1, panel))
        total += size.astype(np.float32) * _wave(rng, week, main, local_sd, rise)
        for delay in (rng.normal(8, 3.5, panel), rng.normal(0, 11, panel)):
            share = lesser * rng.exponential(0.7, panel) * sometimes(rng, 0.6, panel)
            total += (size * share).astype(np.float32) * _wave(
                rng, week, main + delay, local_sd, rise
            )
        second = off_season * rng.lognormal(0, 0.4, panel)
        total += second.astype(np.float32) * _wave(
            rng, week, main + rng.normal(29, 3, panel), local_sd, rise
        )
        # Other strains and places fill the rest of the season, whenever the main wave comes.
        middle = usual % YEAR + year * YEAR + habit + rng.normal(3, 2.5, panel)
        filling = size**0.5 * season_long * rng.lognormal(0, 0.5, panel)
        total += filling.astype(np.float32) * _wave(rng, week, middle, local_sd, rise, 5)
    swing = rng.uniform(0, 1.2, panel) * np.cos(2 * np.pi / YEAR * (week - usual))
    total += log_uniform(rng, 0.003, 0.15, panel) * np.exp(swing)
    total *= _wobble(rng, total.shape, 0.3) * holiday_factor(rng, week, calendar.holiday)
    return Epidemic(total, Cadence.WEEK)


def irregular_waves(rng: Rng, places: int, weeks: int, calendar: Calendar) -> Epidemic:
    """Waves of very unequal size at any time, in places that move together or hardly at all."""
    panels, panel = len(calendar.season), calendar.season.shape
    week = np.arange(weeks, dtype=np.float32)
    gap, local_sd = log_uniform(rng, 16, 45, panel), log_uniform(rng, 0.8, 12, panel)
    rise, height_sd = log_uniform(rng, 0.12, 0.6, panel), log_uniform(rng, 0.5, 1.7, panel)
    total = np.zeros((panels, places, weeks), np.float32)
    regularity = log_uniform(rng, 3, 40, panel)
    peak = -gap * rng.random(panel)
    while (peak < weeks + 20).any():
        size = np.exp(height_sd * rng.normal(0, 1, panel))
        total += size.astype(np.float32) * _wave(
            rng, week, peak + np.zeros((1, places, 1)), local_sd, rise
        )
        peak = peak + gap * rng.gamma(regularity, 1 / regularity)
    total += log_uniform(rng, 0.001, 0.4, panel)
    total *= _wobble(rng, total.shape, 1.3) * holiday_factor(rng, week, calendar.holiday)
    return Epidemic(total, Cadence.WEEK)


def with_surges(rng: Rng, daily: Epidemic) -> Epidemic:
    """New variants that double within days, which curves drawn by the week are too smooth for."""
    shape = daily.infections.shape
    panel, place = (shape[0], 1, 1), (*shape[:2], 1)
    day, prone = np.arange(shape[2], dtype=np.float32), sometimes(rng, 0.6, panel)
    factor = np.ones(shape, np.float32)
    for _ in range(SURGES):
        peak = rng.uniform(0, shape[2], panel)
        peak = peak + log_uniform(rng, 4, 40, panel) * rng.normal(0, 1, place)
        rise = log_uniform(rng, 0.08, 0.3, panel) * rng.lognormal(0, 0.25, place)
        fall = rise**0.5 * log_uniform(rng, 0.1, 0.25, place)
        height = prone * log_uniform(rng, 2, 60, panel) * rng.lognormal(0, 0.7, place)
        since = day - peak.astype(np.float32)
        sides = (np.exp((rate.astype(np.float32) * since).clip(-60, 60)) for rate in (-rise, fall))
        factor += height.astype(np.float32) / sum(sides)
    return replace(daily, infections=daily.infections * factor, hidden={})


def wandering_levels(rng: Rng, places: int, weeks: int, calendar: Calendar) -> Epidemic:
    """Levels that follow no epidemic law, with or without a season."""
    panel = calendar.season.shape
    season = np.cos(2 * np.pi / YEAR * (np.arange(weeks) - calendar.season))
    logs = sometimes(rng, 0.4, panel) * rng.uniform(0, 1.2, panel) * season
    shared = rng.random(panel)
    for memory, largest in ((3.0, 0.6), (7.0, 1.5), (25.0, 2.0)):
        common, own = (smooth_drift(rng, (panel[0], n, weeks), memory) for n in (1, places))
        size = sometimes(rng, 0.65, panel) * log_uniform(rng, 0.05, largest, panel)
        logs = logs + size * (np.sqrt(shared) * common + np.sqrt(1 - shared) * own)
    return Epidemic(np.exp(logs, dtype=np.float32), Cadence.WEEK)


def _wave(
    rng: Rng, week: Floats, peak: Floats, local_sd: Floats, rise: Floats, breadth: float = 1
) -> Floats:
    """Exponential growth that turns, sharply or gently, into exponential decline."""
    panel = rise.shape
    rise = rise * rng.lognormal(0, 0.3, panel) * rng.lognormal(0, 0.15, peak.shape)
    fall = rise * rng.lognormal(-0.35, 0.35, panel) * rng.lognormal(0, 0.15, peak.shape)
    turn = log_uniform(rng, 0.3 * breadth, 2.5 * breadth**0.5, panel)
    since = week - (peak + local_sd * rng.normal(0, 1, peak.shape)).astype(np.float32)
    up, down = (-rise / turn).astype(np.float32), (fall / turn).astype(np.float32)
    height = rng.normal(0, 1, peak.shape) * (0.15 + 0.08 * local_sd) + turn * np.log(2)
    up, down = up * since, down * since
    # This is logaddexp, but several times as fast.
    sides = np.maximum(up, down) + np.log(1 + np.exp(np.maximum(-np.abs(up - down), -20)))
    return np.exp(np.maximum(height.astype(np.float32) - turn.astype(np.float32) * sides, -30))


def _wobble(rng: Rng, shape: tuple[int, ...], largest_sd: float) -> Floats:
    panel = (shape[0], 1, 1)
    log_factor = np.zeros(shape, np.float32)
    for part in ((shape[0], 1, shape[2]), shape):
        memory = log_uniform(rng, 1.2, 8, panel)
        size = log_uniform(rng, largest_sd / (4 + 6 * largest_sd), largest_sd, panel) * np.sqrt(
            memory / 4
        )
        log_factor += size * smooth_drift(rng, part, memory)
    return np.exp(log_factor)
