"""From the growth to come to whole draws of the newest periods."""

from dataclasses import dataclass

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.signal import CEILINGS, Signal
from epitide.core.surveillance import Surveillance
from epitide.repair.nowcast.course import followed_course
from epitide.repair.nowcast.growth import FAR_DAYS, Growth, smoothed
from epitide.repair.nowcast.guides import Guide, guided_covariance, other_places, other_signals
from epitide.repair.nowcast.reports import reported_growth
from epitide.repair.nowcast.restatements import restated_growth

SEED = 20_210_406
CELLS_AT_ONCE = 200_000
COURSE_PERIODS = {1: 30, 7: 56}
"""By the cycle: how many of the newest periods the course is fitted to, at least."""
NEVER = 10**6
"""Days after which nothing changes."""
MOST_TO_COME = 25
"""What is to come never exceeds so many times the highest value of the recent past."""
LARGEST_FALL = 30
"""In units of the usual falls, so that a series that has never fallen keeps what it has."""


@dataclass(frozen=True, eq=False)
class Completion:
    """The posterior of the open periods, from which values are drawn for any later day.

    Attributes:
        growth: With `draws` that have been weighed against each series' course.
        rate: `[location, draw, period]`, the expected count so far.
    """

    growth: Growth
    rate: Floats
    ceiling: float

    def values(self, settled_after: int | None = None, periods: int = NEVER) -> Floats:
        """`[draw, location, period]`: at most so many periods, each so many days after its end."""
        growth, (locations, count, _) = self.growth, self.rate.shape
        days = NEVER if settled_after is None else min(settled_after, NEVER)
        rng, rate = np.random.default_rng([SEED, days]), self.rate[..., -periods:]
        width = rate.shape[2]
        rise, fall = np.array(growth.ahead(days))[:, :, None, -width:]
        all_rise, all_fall = np.array(growth.ahead(NEVER))[:, :, None, -width:]
        left = all_rise + all_fall - rise - fall
        far = rise - growth.ahead(min(days, FAR_DAYS))[0][:, None, -width:]
        spell = np.random.default_rng(SEED).standard_normal((locations, count))
        swing = np.expm1(growth.far_swing * spell)[..., None]
        share_left = left / (all_rise + all_fall + 1e-12)
        start = growth.so_far[:, None, -width:] if growth.placed is None else growth.placed
        values = np.empty((locations, count, min(start.shape[2], periods)), np.float32)
        values[:] = start[..., -periods:]
        highest = np.nan_to_num(growth.counts(self.rate.shape[2] + 30)).max(axis=1)[:, None, None]
        for rows in _batches(locations, count * width):
            surprise = growth.draws[rows, :, -width:] - (all_rise - all_fall)[rows]
            # A large surprise is a failed report, and the next release makes up for it.
            surprise -= (share_left[rows] * surprise).clip(-left[rows], left[rows])
            log_growth = (rise - fall)[rows] + ((rise + fall)[rows] > 0) * surprise
            log_growth += far[rows] * swing[rows]
            net = rate[rows] * np.expm1(log_growth.clip(-LARGEST_FALL * fall[rows], 30))
            most = MOST_TO_COME * (1 + highest[rows])
            swapped = np.minimum(rate[rows] * np.minimum(rise, fall)[rows], most)
            batch = growth.batch[rows, None]
            change = _clumped(rng, swapped + net.clip(0, most), batch)
            change -= _clumped(rng, swapped - net.clip(-most, 0), batch)
            values[rows, :, -width:] += change * growth.unit[rows, None]
        return values.clip(0, self.ceiling, out=values).swapaxes(0, 1)


def completion(data: Surveillance, signal: Signal) -> Completion | None:
    """None if the releases teach nothing. `signal` has had its gaps filled."""
    releases, timeline = signal.releases, data.timeline
    if releases is None or not len(releases.days):
        return None
    rng, cycle = np.random.default_rng(SEED), timeline.cadence.cycle
    pooled = ~np.isin(data.locations, list(data.totals))
    pooled |= ~pooled.any()
    if signal.by_event_date:
        growth = reported_growth(rng, signal, releases, timeline, pooled, data.known_on)
    else:
        growth = restated_growth(rng, signal, releases, timeline, pooled)
    if growth is None:
        return None
    mostly_to_come = int((growth.draws.mean(axis=(0, 1)) > np.log(2)).sum())
    length = min(max(COURSE_PERIODS[cycle], 2 * mostly_to_come), timeline.length)
    guides = other_signals(data, length)
    # A line list's places are often separate outbreaks, and share only their delay.
    if not signal.by_event_date:
        guides += other_places(rng, growth, pooled, length, cycle)
    return Completion(growth, _follow(rng, growth, guides, length, cycle), CEILINGS[signal.kind])


def _follow(
    rng: np.random.Generator, growth: Growth, guides: list[Guide], length: int, cycle: int
) -> Floats:
    """Move `growth.draws` towards each course, in place, and return the rates so far."""
    locations, count, width = growth.draws.shape
    # Periods older than the course have little to come, so a count shrunk to its neighbours' does.
    old = np.nan_to_num(growth.counts(width))
    rate = (old + 10) / (1 + 10 / (smoothed(old, 2) + 1e-9))
    rate = np.repeat(rate[:, None].astype(np.float32), count, axis=1)
    counts, both = growth.counts(length), min(length, width)
    for rows in _batches(locations, length * max(count, length)):
        log_rate, moved = followed_course(
            rng,
            counts[rows],
            growth.padded(length, rows),
            guided_covariance(guides, rows, length),
            doubts=growth.doubts.of(rows),
            cycle=cycle,
        )
        rate[rows, :, -both:] = np.exp(log_rate[..., -both:].clip(-30, 40))
        growth.draws[rows, :, -both:] = moved[..., -both:]
    return rate


def _clumped(rng: np.random.Generator, mean: Floats, batch: Floats) -> Floats:
    """Negative binomial counts whose variance is `batch` times their mean."""
    extra = batch - 1 + 1e-6
    return rng.poisson(rng.gamma(mean / extra, extra)).astype(float)


def _batches(locations: int, cells_each: int) -> list[slice]:
    size = max(CELLS_AT_ONCE // cells_each, 1)
    return [slice(start, start + size) for start in range(0, locations, size)]
