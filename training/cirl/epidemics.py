"""The epidemics that `cirl` expects: under way, newly seeded, running free, or suddenly upset."""

from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.numerics.renewal import growth_of_rt, infectiousness, mean_lag_days
from epitide.simulation.draws import Rng, log_uniform
from epitide.simulation.dynamics.renewal import MOST_INFECTIONS, Renewal
from epitide.simulation.transmission import (
    HIGHEST_RT,
    SUDDEN_DAYS,
    Paths,
    ongoing_paths,
    outbreak_paths,
    rough_log_incidence,
)
from training.priors.outbreaks import LAGS, either

# Under way, a new outbreak that is brought under control, and a free wave. What is counted by the
# week is mostly seasonal, and a short file is often that of a new outbreak.
DAILY_KINDS, WEEKLY_KINDS, SHORT_KINDS = (0.85, 0.08, 0.07), (0.55, 0.04, 0.41), (0.6, 0.3, 0.1)
SHORT_DAYS = 45
# Steps, drift, cycles, trends and a constant; and how often a second of them is laid on top.
FAMILY_SHARES, BLENDED_SHARE = (0.37, 0.16, 0.19, 0.25, 0.03), 0.12
SURGE_SHARE, FALL_SHARE, POINT_SOURCE_SHARE = 0.035, 0.03, 0.02
# The share of epidemics in which some people infect far more than others, and the range of 1 / k.
# Counts say little of k, so these set how well the intervals cover under superspreading.
SUPERSPREADING_SHARE, SUPERSPREADING = 0.8, (0.8, 25)


class Transmission(NamedTuple):
    """A panel of one place for each series, and `[series, day]` sudden changes in log Rt."""

    model: Renewal
    jumps: Floats


class InfectiousCourse(NamedTuple):
    """The generation interval in three parts: a wait, `[series, lag]`, and two geometric stages."""

    onsets: Floats
    rising_days: Floats
    fading_days: Floats


def draw_transmission(
    rng: Rng, kernels: Floats, days: int, cadence: Cadence, typical: Floats, delay_days: Floats
) -> Transmission:
    """Epidemics that are under way have about `typical` infections a day."""
    rows = len(kernels)
    paths = ongoing_paths(rng, kernels, days, cadence, FAMILY_SHARES, BLENDED_SHARE)
    log_rt, jumps = paths.log_rt, paths.jumps
    level = typical * np.exp(-np.median(rough_log_incidence(log_rt, kernels), axis=1))
    growth = growth_of_rt(np.exp(log_rt[:, :1]), kernels)
    history = level[:, None] * np.exp(np.clip(-growth * LAGS[::-1], -30, 5))

    usual = DAILY_KINDS if cadence is Cadence.DAY else WEEKLY_KINDS
    kind = rng.choice(3, rows, p=SHORT_KINDS if days < SHORT_DAYS else usual)
    controlled, free = kind == 1, kind == 2
    first_day = either(rng, 0.5, rng.uniform(0, 0.8 * days, rows), 0).astype(int)
    outbreaks = outbreak_paths(rng, kernels, days, first_day)
    log_rt[controlled], jumps[controlled] = (
        outbreaks.log_rt[controlled],
        outbreaks.jumps[controlled],
    )

    # A free wave ends for lack of susceptible people. Where immunity wanes, it comes back.
    highest = np.clip(np.exp(0.3 * mean_lag_days(kernels)), 2.5, HIGHEST_RT)
    basic = np.where(free, 1 + 0.2 * (5 * (highest - 1)) ** rng.random(rows), 1)
    forcing = np.where(free, either(rng, 0.6, rng.uniform(0.1, 0.8, rows), 0), 1)[:, None]
    endemic = free & (rng.random(rows) < (0.2 if days < 400 else 0.95))
    waning = np.where(endemic, 1 / log_uniform(rng, 60, 1500, (rows,)), 0)
    population = np.where(free, 300 + typical * log_uniform(rng, 100, 3000, (rows,)), np.inf)
    susceptible = np.where(endemic, np.minimum(rng.lognormal(0, 0.15, rows) / basic, 1), 1)
    upsets = _upsets(rng, kernels, days, cadence, delay_days)
    r0 = basic[:, None] * np.exp(log_rt * forcing + upsets.log_rt)

    seeded = (controlled | free) & ~endemic
    arrivals = np.where(endemic, typical * log_uniform(rng, 1e-3, 0.03, (rows,)), 0)
    arrivals += either(rng, 0.06, typical * log_uniform(rng, 0.01, 1, (rows,)), 0) * ~seeded
    arrivals += either(rng, 0.5, log_uniform(rng, 0.02, 0.3, (rows,)), 0) * (seeded | (typical < 3))
    begun = np.arange(days) >= np.where(seeded, first_day, 0)[:, None]
    trend = rng.normal(0, 0.7, (rows, 1)) * np.linspace(-1, 1, days)
    imported = rng.poisson(arrivals[:, None] * begun * np.exp(trend)).astype(float)
    imported[seeded, first_day[seeded]] += np.round(log_uniform(rng, 1, 40, (int(seeded.sum()),)))
    history[seeded] = 0

    column, course = (rows, 1, 1), infectious_course(rng, kernels)
    model = Renewal(
        r0=np.minimum(r0, HIGHEST_RT)[:, None],
        kernels=kernels[:, None],
        imported=imported[:, None],
        earlier=rng.poisson(np.minimum(history, MOST_INFECTIONS))[:, None].astype(float),
        population=population.reshape(column),
        susceptible=susceptible.reshape(column),
        waning=waning.reshape(column),
        superspreading=either(
            rng, SUPERSPREADING_SHARE, log_uniform(rng, *SUPERSPREADING, (rows,)), 0
        ).reshape(column),
        burst_days=1 / np.log1p(1 / course.fading_days).reshape(column),
        burst_rise=1 / (1 + course.rising_days).reshape(column),
        onsets=course.onsets[:, None],
        gatherings=either(rng, 0.03, log_uniform(rng, 0.002, 0.15, (rows,)), 0).reshape(column),
    )
    return Transmission(model, jumps * forcing + upsets.jumps)


def infectious_course(rng: Rng, kernels: Floats) -> InfectiousCourse:
    """One person's infections may all come in a day, or be as spread out as everyone's together.

    A long course makes a superspreader's cases a smooth bump, much like a change in Rt.
    """
    rows, mean = len(kernels), mean_lag_days(kernels)
    variance = np.maximum(kernels @ LAGS**2 - mean**2, 0.01)
    course = np.minimum(rng.uniform(0.1, 1.5, rows) * np.sqrt(variance), mean - 1).clip(0.01)
    rising = course * rng.uniform(0, 0.5, rows)
    fading = course - rising

    # The wait has the generation interval's shape, and what is left of its mean and variance.
    narrowed = np.sqrt((1 - (course + rising**2 + fading**2) / variance).clip(0))
    waits = (mean - course)[:, None] + narrowed[:, None] * (LAGS - mean[:, None])
    late, day = np.modf((waits - 1).clip(0, len(LAGS) - 2))
    cell = (day.astype(int) + len(LAGS) * np.arange(rows)[:, None]).ravel()
    onsets = np.bincount(cell, (kernels * (1 - late)).ravel(), kernels.size)
    onsets += np.bincount(cell + 1, (kernels * late).ravel(), kernels.size)
    return InfectiousCourse(onsets.reshape(kernels.shape).astype(float), rising, fading)


def _upsets(rng: Rng, kernels: Floats, days: int, cadence: Cadence, delay_days: Floats) -> Paths:
    """Surges, collapses and point sources. People open a file when one has just shown."""
    rows, column = len(kernels), (len(kernels), 1)
    shares = [SURGE_SHARE, FALL_SHARE, POINT_SOURCE_SHARE]
    kind = rng.choice(4, column, p=[*shares, 1 - sum(shares)])
    recent = days - np.ceil(delay_days[:, None] + rng.uniform(0, 16 * cadence.days**0.5, column))
    start = np.where(rng.random(column) < 0.7, recent, rng.integers(days, size=column))
    since = np.arange(days) - start

    size = np.where(kind == 0, rng.uniform(0.4, 1.6, column), -rng.uniform(0.5, 2.5, column))
    size *= (kind < 2) * (mean_lag_days(kernels)[:, None] / 5).clip(max=2) ** 0.35
    rollout = np.where(rng.random(column) < 0.6, 1, log_uniform(rng, 2, 10, column))
    # A surge is soon noticed and met.
    lasting = since < np.where(kind == 0, rng.uniform(6, 25, column), np.inf)
    log_rt = size * np.clip((since + 1) / rollout, 0, 1) * lasting
    changes = np.diff(log_rt, axis=1, prepend=log_rt[:, :1])
    jumps = changes * ((rollout <= SUDDEN_DAYS) | ~lasting)

    # The cases of one source infect nobody, so Rt is high while they come and low afterwards.
    source = np.flatnonzero(kind == 2)
    age = (since + 1).clip(0)[source] / log_uniform(rng, 0.4, 3, (len(source), 1))
    extra = log_uniform(rng, 1, 30, (len(source), 1)) * (age * np.exp(1 - age)) ** 2
    if source.size:
        log_rt[source] = np.log((1 + extra) / (1 + infectiousness(extra, kernels[source])))
    return Paths(log_rt.reshape(rows, days), jumps)
