"""Daily cases that come in separate waves, as the first generations of an outbreak do.

With no generation interval given, the gap between two such waves would read as a decline.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.core.delays import DelayDistribution
from epitide.core.generation import gamma_interval, stand_in_interval
from epitide.core.surveillance import Surveillance

SPACINGS = np.arange(9.0, 25)
SPACING_CV = 0.17
"""The sd of a generation interval over its mean, where that is narrow enough to show waves."""
DAYS_READ, FEWEST_CASES, FEWEST_EMPTY_DAYS = 70, 20, 7
WAVE_DISPERSION, UNLINKED_A_DAY = 10, 0.1
RIVALS = tuple(product([(2.5, 1.8), (4, 2.5), (8, 6), (14, 10)], [0.3, 1, WAVE_DISPERSION]))
"""Intervals that give no waves, as a mean and sd, with bursty or smooth counts."""
LEAST_GAIN = 4
"""In log likelihood, over the best rival."""
RATIOS = np.array([0.5, 1, 1.5, 2.5, 4, 7, 12])


def wave_spacing(counts: Floats) -> Floats:
    """The days from one wave to the next in `[..., day]` counts; NaN if they show no waves."""
    counts = np.nan_to_num(counts[..., -DAYS_READ:]).clip(0)
    spacing, so_far = np.full(counts.shape[:-1], np.nan), counts.cumsum(axis=-1)
    # The outbreak must have begun within the days read, or its generations have long merged.
    asked = (so_far[..., -1] >= FEWEST_CASES) & ((counts == 0).sum(axis=-1) >= FEWEST_EMPTY_DAYS)
    asked &= so_far[..., counts.shape[-1] // 4] < 0.2 * so_far[..., -1]
    if asked.any():
        young = counts[asked]
        fits = np.array(
            [_fit(young, mean, SPACING_CV * mean, WAVE_DISPERSION) for mean in SPACINGS]
        )
        gain = fits.max(axis=0) - np.max([_fit(young, *each, k) for each, k in RIVALS], axis=0)
        spacing[asked] = np.where(gain > LEAST_GAIN, SPACINGS[fits.argmax(axis=0)], np.nan)
    return spacing


def may_hide_waves(data: Surveillance) -> bool:
    daily_counts = data.timeline.cadence is Cadence.DAY and data.kind == "count"
    return daily_counts and data.generation is None and not data.signal.stock


def stand_in_intervals(data: Surveillance) -> tuple[DelayDistribution, ...]:
    """For each location: the spacing of its waves if it has any, or else the usual stand-in."""
    intervals = [stand_in_interval()] * len(data.locations)
    for row, days in _with_waves(data):
        interval = gamma_interval(days, SPACING_CV * days, "the spacing of the waves")
        intervals[row] = replace(interval, stand_in=True)
    return tuple(intervals)


def wave_questions(data: Surveillance) -> Iterator[tuple[str, str]]:
    for row, days in _with_waves(data):
        text = (
            f"Cases have come in waves about {days:.0f} days apart, as the generations of "
            "one outbreak do. Each wave is compared with the last, so a lull is not taken for a "
            "decline. If you know the disease, pass --disease."
        )
        yield data.locations[row], text


def _with_waves(data: Surveillance) -> list[tuple[int, float]]:
    spacing = wave_spacing(data.values).tolist() if may_hide_waves(data) else []
    return [(row, days) for row, days in enumerate(spacing) if math.isfinite(days)]


def _fit(counts: Floats, mean: float, sd: float, dispersion: float) -> Floats:
    """The negative binomial log likelihood of a renewal process with its best constant ratio."""
    day = np.arange(counts.shape[1])
    lag, shape = (day - day[:, None]).clip(1) / mean, (mean / sd) ** 2
    kernel = np.exp((shape - 1) * np.log(lag) - shape * (lag - 1)) * (day > day[:, None])
    # The area under a gamma density of this height, by Stirling's formula.
    infectiousness = counts @ kernel / (sd * np.sqrt(2 * np.pi))
    rate = RATIOS[:, None, None] * infectiousness + UNLINKED_A_DAY
    fit = counts * np.log(rate) - (counts + dispersion) * np.log(rate + dispersion)
    values, which = np.unique(counts, return_inverse=True)
    ways = np.array([math.lgamma(value + dispersion) for value in values])[which]
    ways -= math.lgamma(dispersion)
    return (fit + ways + dispersion * np.log(dispersion)).sum(axis=2).max(axis=0)
