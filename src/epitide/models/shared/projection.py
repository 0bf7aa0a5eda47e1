"""Sample paths of the renewal equation, for many locations and samples at once.

A model supplies each day's Rt. The history, the noise and the weekday pattern come from the data.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.errors import InputError
from epitide.core.forecast import Forecast
from epitide.core.surveillance import Surveillance
from epitide.models.shared.renewal_inputs import events_per_unit, kernels_of, required_generation
from epitide.numerics.incidence import (
    bridge_gaps,
    nearest_known,
    period_totals,
    spread_over_days,
    weekday_factors,
    window_sums,
)
from epitide.numerics.weekdays import to_old_pattern

NextRt = Callable[[Floats], Floats]
"""Called once a day with all cases so far, `[location, day, sample]`: `[location, sample]` Rt."""
Transmission = Callable[[Surveillance, Ints, Generator], NextRt]
"""Given some locations' data up to their newest value, and their rows in the whole."""

STALEST_DAYS = 182
PATH_CELLS_PER_BATCH = 2_000_000
NOISE_PERIODS, WEEKDAY_WEEKS = 42, 8
# Daily introductions, so that a location without cases is not certain to stay so.
INTRODUCTIONS = 0.01
# No path passes this many times the highest day so far.
CEILING = 100.0


@dataclass(frozen=True, eq=False)
class Start:
    """Where each location stands. Arrays are `[location]` unless they say not.

    Attributes:
        history: `[location, day]` cases, free of gaps and weekday effects.
        level_log_sd: The nowcast's doubt about the newest value.
        overdispersion: Of one period's report: its squared coefficient of variation beyond Poisson.
        weekdays: `[location, 7]` reporting factors, from the first day ahead.
    """

    history: Floats
    kernels: Floats
    level_log_sd: Floats
    overdispersion: Floats
    weekdays: Floats
    period_days: int


def refuse_months(model: str, data: Surveillance) -> None:
    if data.timeline.cadence is Cadence.MONTH:
        raise InputError(
            f"{model} carries the newest growth forward for days or weeks, and {data.source} is "
            "monthly. Use the default model."
        )


def renewal_forecast(
    model: str,
    data: Surveillance,
    transmission: Transmission,
    *,
    horizon: int,
    samples: int,
    seed: int,
    remembered_periods: int = 0,
) -> Forecast:
    """Project each location from its newest value. `transmission` sees `remembered_periods`."""
    refuse_months(model, data)
    step, length = data.timeline.cadence.days, data.timeline.length
    newest = nearest_known(np.isfinite(data.values))[0][:, -1]
    usable = (newest >= 0) & ((length - 1 - newest) * step <= STALEST_DAYS)
    paths = np.full((samples, len(data.locations), horizon), np.nan, np.float32)
    rng = np.random.default_rng(seed)
    memory = max(kernels_of(required_generation(data)).shape[1], remembered_periods * step)
    for stop in np.unique(newest[usable]) + 1:
        group, periods = np.flatnonzero(newest == stop - 1), int(length - stop + horizon)
        size = max(PATH_CELLS_PER_BATCH // (samples * (periods * step + memory)), 1)
        for rows in np.split(group, range(size, len(group), size)):
            known = data.of_locations(rows).of_periods(0, int(stop))
            next_rt = transmission(known, rows, rng)
            events = _project(_start(known), next_rt, (memory, periods, samples), rng)
            paths[:, rows] = events[..., -horizon:] / events_per_unit(known)
    stale = f"it has no data in the last {STALEST_DAYS} days"
    failures = {data.locations[row]: stale for row in np.flatnonzero(~usable)}
    return Forecast(model=model, data=data, paths=paths, failures=failures).bounded()


def _start(known: Surveillance) -> Start:
    signal, step, rows = known.signal, known.timeline.cadence.days, len(known.locations)
    scale = events_per_unit(known)
    counts, reported = signal.values * scale, np.maximum(signal.as_reported, 0) * scale
    if signal.incomplete is not None:
        reported = np.where(signal.incomplete, counts, reported)
    weekdays = np.ones((rows, 7))
    if known.timeline.cadence is Cadence.DAY:
        restored = to_old_pattern(counts)
        counts, reported = counts * restored, reported * restored
        counts = counts / np.maximum(weekday_factors(counts, WEEKDAY_WEEKS), 0.2)
        with_next_week = np.pad(reported, ((0, 0), (0, 7)), constant_values=np.nan)
        pattern = weekday_factors(with_next_week, WEEKDAY_WEEKS)
        weekdays = pattern[:, -7:] / np.pad(restored, ((0, 0), (7, 0)), mode="edge")[:, -7:]
        reported = reported / np.where(pattern > 0.2, pattern, np.nan)[:, :-7]
    history = bridge_gaps(counts)
    # A series shorter than the kernel was presumably under way at about its first level.
    first = np.isfinite(counts).argmax(axis=1)[:, None]
    history = np.take_along_axis(history, np.maximum(np.arange(counts.shape[1]), first), axis=1)
    return Start(
        history=spread_over_days(history, step),
        kernels=kernels_of(required_generation(known)),
        level_log_sd=np.zeros(rows) if signal.log_sd is None else signal.log_sd[:, -1],
        overdispersion=_overdispersion(reported[:, -NOISE_PERIODS:]),
        weekdays=weekdays,
        period_days=step,
    )


def _overdispersion(counts: Floats) -> Floats:
    """The squared coefficient of variation beyond Poisson, from second differences."""
    level = window_sums(np.nan_to_num(counts), 1, 1)[:, 1:-1] / 3
    excess = (np.diff(counts, n=2, axis=1) ** 2 / 6 - level) / (level**2 + 1)
    weight = np.where(np.isfinite(excess), level / (level + 20), 0)
    return np.clip((np.nansum(excess * weight, axis=1) + 0.02) / (weight.sum(axis=1) + 1), 1e-4, 2)


def _project(start: Start, next_rt: NextRt, sizes: tuple[int, int, int], rng: Generator) -> Floats:
    """Reported counts, `[sample, location, period]`."""
    (rows, lags), (memory, periods, samples) = start.kernels.shape, sizes
    days = periods * start.period_days
    history = np.pad(start.history, ((0, 0), (memory, 0)), mode="edge")[:, -memory:]
    periods_averaged = np.maximum(1 / np.sum(start.kernels**2, axis=1) / start.period_days, 1)
    level_variance = (
        np.nan_to_num(start.level_log_sd) ** 2 + start.overdispersion / periods_averaged
    )
    level = np.exp(np.sqrt(level_variance)[:, None] * rng.standard_normal((rows, samples)))
    cases = np.empty((rows, memory + days, samples), np.float32)
    cases[:, :memory] = history[..., None] * level[:, None]

    oldest_first = start.kernels[:, None, ::-1].astype(np.float32)
    ceiling = (CEILING * (start.history.max(axis=1, keepdims=True) + 1)).astype(np.float32)
    for day in range(memory, memory + days):
        infectiousness = (oldest_first @ cases[:, day - lags : day])[:, 0]
        mean = next_rt(cases[:, :day]) * infectiousness + INTRODUCTIONS
        # Chance in transmission, with about Poisson variance, feeds into later generations.
        variance = np.log1p(1 / (mean + 1))
        chance = np.sqrt(variance) * rng.standard_normal(mean.shape, np.float32) - variance / 2
        cases[:, day] = np.minimum(mean * np.exp(chance), ceiling)

    daily = cases[:, memory:].transpose(2, 0, 1) * start.weekdays[:, np.arange(days) % 7]
    expected = period_totals(daily, start.period_days)
    size = 1 / start.overdispersion[:, None]
    scattered = expected * rng.standard_gamma(size, expected.shape) / size
    return rng.poisson(np.minimum(scattered, 1e18)).astype(float)
