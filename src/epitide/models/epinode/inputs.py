"""What the network is given: the channels as controls, and a description of the origin.

Time is in steps, which are weeks except for the past of a short daily series.
"""

from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Bools, Floats, Ints
from epitide.models.epinode.channels import Channels, decompose, step_of_year
from epitide.models.shared.features import Features
from epitide.numerics.series import fill_gaps, right_aligned

HISTORY_WEEKS = 522
# Added to a count of zero, so that it has a log.
COUNT_OFFSET = 0.3
SEASON_DELAYS = np.array([-4, -2, -1, 0, 1, 2, 4])
# The weekly waning rates at which the immunity left by the series is tabulated.
LOG_WANING = np.linspace(np.log(2e-4), np.log(0.3), 9).astype(np.float32)
BLOCK_WEEKS = 3
# A rate that never touches zero is treated as a count with little sampling noise of its own.
EVENTS_IN_LOWEST_VALUE, MOST_EVENTS = 2000, 1e8


class Disease(NamedTuple):
    """`[row]`, in steps.

    Attributes:
        generation: The generation interval's mean; NaN if unknown.
        dispersion: Its squared coefficient of variation, which is 1 in SIRS.
        delay: The mean time from infection to the data's date.
        stock: 1 where the series counts those infected, and 0 where it counts new cases.
        monthly: 1 where the weeks are interpolated from months, which makes them look smooth.
    """

    generation: Floats
    dispersion: Floats
    delay: Floats
    stock: Floats
    monthly: Floats

    def traits(self) -> Floats:
        told = np.isfinite(self.generation)
        generation = np.nan_to_num(self.generation)
        log_generation = np.log(np.where(told, generation, 1))
        dispersion = told * (self.dispersion - 0.6) * 2
        lead = generation * (1 - self.stock) / 3
        columns = (
            told,
            log_generation,
            dispersion,
            lead,
            self.delay / 2,
            self.stock,
            2 * self.monthly,
        )
        return np.stack(columns, axis=-1, dtype=np.float32)


class Controls(NamedTuple):
    """`[row, step, control]` for each channel, and `slopes` that a growth rate can be made of."""

    trend: Floats
    season: Floats
    residual: Floats
    slopes: Floats


class Origin(NamedTuple):
    """One row for each series at its origin. Counts are relative to `exp(level)`.

    Attributes:
        level: The log of the newest known count.
        ordinary: `[row, week, kind]`: the log count of an ordinary year, in the weeks ahead: its
            mean, its mean log, and that at the newest trend.
        usual_year: `[row, week]`: the counts of an ordinary year, from the newest week back.
        bumps: `[row, week, kind]`: how far those weeks stood out from their neighbours.
        unevenness: `[row, week]`: how much the years have differed in them, as a log about 0.
        immunity: `[row, now or most, none or settled before the data, waning rate]`: the log of
            the series summed as immunity is, with waning.
        highest: The highest count.
        unrest: The sd of the last quarter's log counts.
    """

    level: Floats
    state: Floats
    disease: Disease
    ahead: Controls
    ordinary: Floats
    usual_year: Floats
    bumps: Floats
    unevenness: Floats
    immunity: Floats
    highest: Floats
    unrest: Floats


class Series(NamedTuple):
    """`[row, step]`: counts with gaps filled, and log(count + 1) in channels."""

    counts: Floats
    known: Bools
    channels: Channels

    @classmethod
    def of(cls, counts: Floats, year: float) -> "Series":
        filled = np.nan_to_num(fill_gaps(counts.astype(np.float32)))
        known = np.isfinite(counts)
        return cls(filled, known, decompose(np.log1p(filled), known, year))

    @property
    def begun(self) -> Bools:
        return np.maximum.accumulate(self.known, axis=1)

    @property
    def settled(self) -> Floats:
        """`[row]`: the mean count of the first two years, which stands in for earlier ones."""
        early = self.begun & (self.begun.cumsum(axis=1) <= 104)
        return (self.counts * early).sum(axis=1) / early.sum(axis=1, dtype=np.float32).clip(1)


def event_size(values: Floats, counts: bool) -> Floats:
    """One reported case in a series' units. In a rate that touches zero it is the smallest step."""
    if counts:
        return np.ones(len(values))
    highest = np.fmax.reduce(values, axis=1, initial=0)
    lowest = np.where(values > 0, values, np.inf).min(axis=1)
    size = np.where((values == 0).any(axis=1), lowest, lowest / EVENTS_IN_LOWEST_VALUE)
    return np.where(highest > 0, np.maximum(size, highest / MOST_EVENTS), 1e-6)


def origin_of(series: Series, shared: Features, rows: Ints, disease: Disease) -> Origin:
    """From weekly series, which are `rows` of the shared description's origins and places."""
    channels, cell = series.channels, np.unravel_index(rows, shared.state.shape[:2])
    outlook = shared.outlook[cell]
    weeks = np.arange(1, outlook.shape[1] + 1)
    newest = np.log1p(series.counts[:, -1:])
    level = np.log(series.counts[:, -1:] + COUNT_OFFSET)
    trend = channels.trend[:, -1:]
    usual_trend = (channels.usual_trend[:, None] + trend) / 2

    column = step_of_year(weeks[:, None] + SEASON_DELAYS)
    cycle, mean_cycle = channels.cycle[:, column], channels.mean_cycle[:, column]
    slopes = [_slope(c, first, last) for c in (cycle, mean_cycle) for first, last in _SLOPE_SPANS]
    smooth_rise = [outlook[..., shared.outlook_names.index(name)] for name in _SHARED_RISES]
    slopes += [np.diff(rise, prepend=np.float32(0)) * (weeks % 52 != 1) for rise in smooth_rise]
    season = [
        np.arcsinh(cycle - cycle[..., 3:4])[..., [0, 1, 2, 4, 5, 6]] * 2,
        cycle[..., 3:4] / 2,
        mean_cycle[..., 3:4] - cycle[..., 3:4],
        channels.unevenness[:, column[:, 3:4]],
        np.arcsinh(cycle[..., 3:4] + (usual_trend - newest)[..., None]),
        outlook,
    ]
    fading = np.exp(-weeks[:, None] / np.array([2.0, 8.0, 30.0]))
    drift = trend - channels.usual_trend[:, None]
    trend_controls = np.concatenate(np.broadcast_arrays(fading, drift[..., None] * fading), axis=2)
    ahead = Controls(
        trend_controls.astype(np.float32),
        np.concatenate(season, axis=2),
        np.zeros((len(rows), len(weeks), 0), np.float32),
        np.stack(slopes, axis=2, dtype=np.float32),
    )

    def relative(logs: Floats) -> Floats:
        return np.log(np.expm1(logs + usual_trend).clip(0) + COUNT_OFFSET) - level

    immunity = _immunity(series) - level[..., None, None]
    highest = np.log(series.counts.max(axis=1, keepdims=True) + COUNT_OFFSET) - level
    past = right_aligned(channels.residual, 40)
    described = [
        np.nan_to_num(past[:, [-1, -2, -3, -5, -9, -14, -21, -30, -40]]),
        channels.cycle[:, [0, 2, 4, 7, 11, 16, 22, 29, 37, 44, 48, 51]],
        trend - newest,
        drift,
        highest / 2,
        (immunity[:, 0, 0, 3::2] - highest) / 2,
        immunity[:, 0, 1, 3::2] - immunity[:, 1, 1, 3::2],
        np.minimum(series.begun.sum(axis=1, keepdims=True) / HISTORY_WEEKS, 1),
    ]
    state = [shared.state[cell], np.arcsinh(np.hstack(described)), disease.traits()]
    bumps = [cycle[..., 3] - (cycle[..., i] + cycle[..., -1 - i]) / 2 for i in (1, 2)]
    unevenness = np.log(channels.unevenness[:, column[:, 1:-1]].mean(axis=2) / 0.35 + 0.15)
    unevenness *= channels.cycle.any(axis=1, keepdims=True)
    return Origin(
        level[:, 0],
        np.hstack(state, dtype=np.float32),
        disease,
        ahead,
        np.stack(
            [relative(c) for c in (mean_cycle[..., 3], cycle[..., 3], cycle[..., 3] + drift / 2)],
            axis=2,
        ),
        np.exp(relative(channels.mean_cycle[:, ::-1])),
        np.stack(bumps, axis=2),
        unevenness,
        immunity,
        np.exp(highest[:, 0]),
        np.log1p(series.counts[:, -13:]).std(axis=1),
    )


_SLOPE_SPANS = ((2, 3), (1, 4), (0, 5))
_SHARED_RISES = ("smooth_rise", "group_smooth_rise")


def _slope(embedded: Floats, first: int, last: int) -> Floats:
    return (embedded[..., last] - embedded[..., first]) / float(
        np.diff(SEASON_DELAYS[[first, last]])[0]
    )


def _immunity(series: Series) -> Floats:
    """A sum that fades at each tabulated rate, at its newest and at its highest."""
    counts = (series.counts + np.float32(COUNT_OFFSET)) * series.begun
    length = -(-counts.shape[1] // BLOCK_WEEKS) * BLOCK_WEEKS
    blocks = np.nan_to_num(right_aligned(counts, length)).reshape(len(counts), -1, BLOCK_WEEKS)
    waning = np.exp(LOG_WANING)
    kept = np.exp(-waning[:, None] * np.arange(BLOCK_WEEKS, dtype=np.float32)[::-1])
    gains = kept @ np.ascontiguousarray(blocks.transpose(1, 2, 0))
    keep = np.exp(-waning[:, None] * (blocks > 0).sum(axis=2, dtype=np.float32).T[:, None])
    total = np.stack([0 * gains[0], (series.settled + COUNT_OFFSET) / waning[:, None]])
    most = total.copy()
    for gain, share in zip(gains, keep, strict=True):
        total = total * share + gain
        np.maximum(most, total, out=most)
    return np.log(np.moveaxis(np.stack([total, most]), -1, 0) + np.float32(1e-6))
