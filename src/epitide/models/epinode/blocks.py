"""Data of any cadence in equal blocks of days, and expected values in blocks back as periods."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import DAYS_PER_YEAR, Cadence
from epitide.core.signal import CEILINGS
from epitide.core.surveillance import Surveillance
from epitide.core.timeline import Timeline
from epitide.models.epinode.inputs import event_size
from epitide.numerics.incidence import weekday_factors, window_sums
from epitide.numerics.series import fill_gaps, right_aligned

PATTERN_DAYS = 56
# A block of days needs this share of its usual reports to count as known.
LEAST_COVERED = 0.35


@dataclass(frozen=True, eq=False)
class Blocks:
    """Totals `[location, block]` in the data's units. The newest block ends with the data.

    Attributes:
        log_sd: The nowcast's uncertainty about each block.
        event: `[location]`: one reported case, in the data's units.
        everyone: `[location]`: a block's total if all were infected in it; NaN if unknown.
    """

    values: Floats
    days: int
    log_sd: Floats
    event: Floats
    everyone: Floats

    @property
    def per_year(self) -> float:
        return DAYS_PER_YEAR / self.days

    @property
    def middles(self) -> Floats:
        """In days from the end of the data."""
        return -self.days * (np.arange(self.values.shape[1])[::-1] + 0.5)


def period_middles(timeline: Timeline, origin_day: int) -> Floats:
    return timeline.days - origin_day - timeline.cadence.mean_days / 2


def in_blocks(data: Surveillance, days: int = 7) -> Blocks:
    """Only daily data can have blocks shorter than a week."""
    cadence, values = data.timeline.cadence, data.values
    log_sd = (
        np.zeros(values.shape) if data.signal.log_sd is None else np.nan_to_num(data.signal.log_sd)
    )
    event = event_size(values, data.kind == "count")
    if cadence is Cadence.DAY:
        values, log_sd = _from_days(values, log_sd, event, days)
    elif cadence is Cadence.MONTH:
        lengths = data.timeline.days - cadence.shift(data.timeline.days, -1)
        values, month = weeks_from_months(values, lengths, event[:, None])
        log_sd = log_sd[:, month]
    everyone = np.full(len(values), CEILINGS[data.kind] * days / cadence.mean_days)
    if data.kind == "count" and data.population is not None:
        everyone = data.population * (days / cadence.mean_days if data.signal.stock else 1)
    return Blocks(values, days, log_sd, event, np.where(np.isfinite(everyone), everyone, np.nan))


def _from_days(values: Floats, log_sd: Floats, event: Floats, days: int) -> tuple[Floats, Floats]:
    """A missing day is made up from the others of its block, by the weekday pattern."""
    length = -(-values.shape[1] // days) * days
    usual = _weekday_shares(values / event[:, None])[:, np.arange(-length, 0) % 7]
    values, log_sd, usual = (
        right_aligned(a, length).reshape(len(a), -1, days) for a in (values, log_sd, usual)
    )
    covered = (np.isfinite(values) * usual).mean(axis=2)
    enough = (covered >= np.minimum(LEAST_COVERED, covered.max(axis=1))[:, None]) & (covered > 0)
    totals = np.nansum(values, axis=2) / np.maximum(covered, 0.1)
    return np.where(enough, totals, np.nan), np.nansum(log_sd, axis=2) / days


def weeks_from_months(values: Floats, lengths: Ints, event: Floats | float) -> tuple[Floats, Ints]:
    """Weeks on a line through the months' logs, and the month of each.

    The line goes on from the newest month's middle at half its slope.

    Args:
        values: `[row, month]`.
        lengths: The months' days.
        event: `[row, 1]`: one reported case.
    """
    month_days = Cadence.MONTH.mean_days
    middles = -7 * (np.arange(lengths.sum() // 7)[::-1] + 0.5)
    position = (middles + lengths[1:].sum()) / month_days + 0.5
    logs = np.log1p(fill_gaps(7 * values / lengths) / event)
    onward = logs[:, -1:] + (logs[:, -1:] - logs[:, -2:][:, :1]) / 2
    logs = interpolated(np.hstack([logs, onward]).T, position).T
    month = np.rint(position).astype(int).clip(0, len(lengths) - 1)
    return np.where(np.isfinite(values[:, month]), np.expm1(logs).clip(0) * event, np.nan), month


def interpolated(values: Floats, position: Floats) -> Floats:
    """Along the first axis, at positions that are held within it."""
    position = position.clip(0, len(values) - 1)
    below = position.astype(int)
    share = (position - below).astype(values.dtype).reshape(-1, *[1] * (values.ndim - 1))
    return values[below] * (1 - share) + values[np.minimum(below + 1, len(values) - 1)] * share


def blocks_ahead(timeline: Timeline, horizon: int, days: int) -> int:
    """Days past a block's middle lean on the block after it."""
    if timeline.cadence.mean_days == days:
        return horizon
    return (timeline.following(horizon).last_day - timeline.last_day + days // 2) // days + 1


def report_of_each_week(timeline: Timeline, horizon: int) -> Ints:
    """The weeks ahead, numbered alike where they share one monthly return and so its errors."""
    weeks = np.arange(blocks_ahead(timeline, horizon, 7))
    if timeline.cadence is not Cadence.MONTH:
        return weeks
    return np.searchsorted(timeline.following(horizon).days - timeline.last_day, 7 * weeks + 3.5)


def per_period(logs: Floats, timeline: Timeline, horizon: int, days: int) -> Floats:
    """Totals `[period, sample]` ahead, from the logs of the newest block and of later ones."""
    if timeline.cadence.mean_days == days:
        return np.exp(logs[1:])
    ends = timeline.following(horizon).days - timeline.last_day
    daily = np.exp(interpolated(logs, (np.arange(ends[-1]) + 0.5) / days + 0.5)) / days
    return np.add.reduceat(daily, np.append(0, ends[:-1]), axis=0)


def daily_reporting(data: Surveillance, event: Floats) -> tuple[Floats, Floats]:
    """Weekday shares `[location, 7]` from the first day ahead, and the variance beyond Poisson."""
    reported = np.maximum(data.signal.as_reported, 0) / event[:, None]
    usual = _weekday_shares(reported)
    recent = right_aligned(reported, PATTERN_DAYS)
    known = np.isfinite(recent)
    pattern = np.tile(usual, PATTERN_DAYS // 7)
    level = window_sums(np.nan_to_num(recent), 3, 3) / (window_sums(known * pattern, 3, 3) + 1e-9)
    expected = level * pattern
    excess = (7 / 6 * (recent - expected) ** 2 - expected) / (expected**2 + 1)
    weight = known * expected / (expected + 10)
    variance = (np.nansum(excess * weight, axis=1) + 0.1) / (weight.sum(axis=1) + 2)
    return usual, variance.clip(1e-4, 3)


def _weekday_shares(counts: Floats) -> Floats:
    return weekday_factors(right_aligned(counts, PATTERN_DAYS))[:, -7:]
