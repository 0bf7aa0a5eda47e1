"""The growth to come in a line list, where each case is reported once, after its own date."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from epitide.core.arrays import Bools, Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.releases import Releases
from epitide.core.signal import Signal
from epitide.core.timeline import Timeline
from epitide.repair.nowcast.growth import OPEN_CHANGE, Doubts, Growth, draw_count, picked
from epitide.repair.nowcast.hazard import fit_hazard
from epitide.repair.nowcast.undated import dated_share, placed_cases

LONGEST_DELAY = {Cadence.DAY: 120, Cadence.WEEK: 26, Cadence.MONTH: 12}
ONSETS_READ = 120
"""The newest periods that have any case."""
LOG_SLOWNESS = np.linspace(-1.5, 1.5, 25)
SLOWNESS_SDS = np.array([0.06, 0.15, 0.3, 0.6])
MEMORY_DAYS = 42
COMPARED_DAYS = 21, 4
"""The ages of the cases whose delays are compared, to tell the reader of a change."""
LEAST_SHARE_IN = 1e-4
MISFIT_SD = 0.05
"""Of the log growth, relative to itself: the doubt that no number of cases removes."""
PARTIAL_SD = 0.2
"""The same for a period under way, whose cases need not fall evenly in it."""
FAILURE_CHANCE = 0.003


@dataclass(frozen=True, eq=False)
class Reports:
    """Parallel arrays: `count` cases of a place and period were reported so many periods late."""

    location: Ints
    period: Ints
    delay: Ints
    count: Floats

    def only(self, rows: Bools) -> Reports:
        return Reports(self.location[rows], self.period[rows], self.delay[rows], self.count[rows])


def reported_growth(
    rng: np.random.Generator,
    signal: Signal,
    releases: Releases,
    timeline: Timeline,
    pooled: Bools,
    known_on: int | None,
) -> Growth | None:
    """None if no case has been reported."""
    cadence, (locations, length) = timeline.cadence, signal.values.shape
    today = int(releases.days[-1]) if known_on is None else known_on
    now = int(timeline.positions(today + 1)) - 1
    begun = (today - timeline.day_at(now)) / cadence.mean_days
    reports = _reports(releases, timeline)
    reports = reports.only(
        (reports.period + reports.delay <= now) & (reports.delay < LONGEST_DELAY[cadence])
    )
    onsets = np.unique(reports.period[pooled[reports.location]])[-ONSETS_READ:]
    if not len(onsets):
        return None
    reports = reports.only(np.isin(reports.period, onsets))
    # Delays longer than any seen so far may still come.
    ages = min(2 * int(reports.delay.max()) + 1 + cadence.cycle, LONGEST_DELAY[cadence])
    row, counts = np.searchsorted(onsets, reports.period), np.zeros((len(onsets), ages))
    np.add.at(counts, (row, reports.delay), reports.count * pooled[reports.location])
    report_period = onsets[:, None] + np.arange(ages)
    visible = (report_period <= now) * dated_share(counts, report_period, signal.unplaced, pooled)
    hazard = fit_hazard(counts, now - onsets, visible, cadence)

    ago = now - np.arange(max(length - ages, 0), length)
    reached = hazard.delays(ago).cumsum(axis=1)
    left = -np.log(_share_at(reached, ago + begun))
    width = max(int(np.logical_or.accumulate(left > OPEN_CHANGE).sum()), 1)
    ago, reached, left = ago[-width:], reached[-width:], left[-width:]
    count = draw_count(locations * width)
    drawn = -np.log(_share_at(hazard.drawn_delays(rng, ago, count).cumsum(axis=2), ago + begun))
    drawn[:, ago < 0] *= rng.lognormal(0, PARTIAL_SD, (count, 1))
    seen = (hazard.delays(now - onsets) * visible).cumsum(axis=1)
    weight = 0.5 ** ((onsets[-1] - reports.period) * cadence.days / MEMORY_DAYS)
    slowness = _slowness(reports, seen / seen[:, -1:], row, weight, pooled)
    power = LOG_SLOWNESS[picked(rng, slowness, count)] + MISFIT_SD * rng.standard_normal(count)
    usual = (slowness @ np.exp(LOG_SLOWNESS))[:, None]

    def ahead(days: float) -> tuple[Floats, Floats]:
        age = np.maximum(days / cadence.days, ago + begun)
        rise = usual * (left + np.log(_share_at(reached, age))).clip(0)
        return rise, np.zeros_like(rise)

    compared = np.minimum([cadence.periods_in(days) for days in COMPARED_DAYS], now - onsets[0])
    then, lately = hazard.delays(compared) @ np.arange(ages) * cadence.mean_days
    so_far, placed = signal.values, None
    if signal.unplaced is not None and signal.unplaced.any():
        so_far, placed = placed_cases(rng, so_far, signal.unplaced, hazard, now, count, width)
    return Growth(
        so_far=so_far,
        draws=np.exp(power, dtype=np.float32)[..., None] * drawn.astype(np.float32),
        ahead=ahead,
        doubts=Doubts(FAILURE_CHANCE, np.full(locations, FAILURE_CHANCE), trust=1),
        unit=np.ones((locations, 1)),
        batch=np.ones((locations, 1)),
        far_swing=np.zeros((locations, 1)),
        placed=placed,
        delay_days=(float(then), float(lately)),
    )


def _reports(releases: Releases, timeline: Timeline) -> Reports:
    rows = np.flatnonzero(releases.value > 0)
    rows = rows[np.lexsort((releases.period[rows], releases.location[rows]))]
    location, period, value = releases.location[rows], releases.period[rows], releases.value[rows]
    is_first = np.diff(location * timeline.length + period, prepend=-1) > 0
    count = np.where(is_first, value, np.diff(value, prepend=0))
    delay = (timeline.positions(releases.day[rows]) - period).clip(0)
    return Reports(location, period, delay, count).only(count > 0)


def _share_at(reached: Floats, age: Floats) -> Floats:
    """`[..., period, age]` shares reported, read off at each period's age; none at age -1."""
    position = (age + 1).clip(0, reached.shape[-1])
    below, period = np.ceil(position).clip(1).astype(int) - 1, np.arange(len(age))
    low, high = reached[..., period, below - 1] * (below > 0), reached[..., period, below]
    # In a period under way, cases have had only part of its time both to fall ill and to report.
    part = (position - below) ** np.where(below > 0, 1, 2 - high)
    return (low + part * (high - low)).clip(LEAST_SHARE_IN, 1)


def _slowness(
    reports: Reports, reached: Floats, row: Ints, weight: Floats, pooled: Bools
) -> Floats:
    """`[location, grid]`: the posterior of the power that turns everyone's shares into its own.

    How much places differ is learned too, so a small place keeps everyone's delay.
    """
    locations = len(pooled)
    if pooled.sum() == 1:
        return np.tile(np.eye(len(LOG_SLOWNESS))[len(LOG_SLOWNESS) // 2], (locations, 1))
    upper = reached[row, reports.delay]
    lower = reached[row, reports.delay - 1] * (reports.delay > 0)
    fits = np.empty((locations, len(LOG_SLOWNESS)))
    for column, power in enumerate(np.exp(LOG_SLOWNESS)):
        fit = weight * reports.count * np.log(upper**power - lower**power + 1e-12)
        fits[:, column] = np.bincount(reports.location, fit, locations)
    priors = scipy.special.softmax(-0.5 * (LOG_SLOWNESS / SLOWNESS_SDS[:, None]) ** 2, axis=1)
    joint = fits + np.log(priors + 1e-300)[:, None]
    spread = scipy.special.softmax(
        np.asarray(scipy.special.logsumexp(joint[:, pooled], axis=2)).sum(axis=1)
    )
    return np.tensordot(spread, scipy.special.softmax(joint, axis=2), 1)
