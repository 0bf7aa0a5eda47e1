"""A local linear trend in the log rate of Poisson counts: its filter, and draws of its past."""

from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Floats

# A count further than this many sds from its forecast is an outlier, and moves the trend less.
OUTLIER_SDS = 3.5
NEWTON_STEPS = 2


class Trend(NamedTuple):
    """A normal belief about the log rate and its change a period. The fields share one shape."""

    level: Floats
    slope: Floats
    level_variance: Floats
    covariance: Floats
    slope_variance: Floats


class Pace(NamedTuple):
    """The variances of each period's changes, and the share of the slope that lasts."""

    level: Floats
    slope: Floats
    kept: float


class Sighting(NamedTuple):
    """A normal observation of a log rate that stands in for a count, and its log likelihood."""

    value: Floats
    variance: Floats
    log_likelihood: Floats


def ahead(trend: Trend, pace: Pace) -> Trend:
    both = trend.covariance + trend.slope_variance
    return Trend(
        trend.level + trend.slope,
        pace.kept * trend.slope,
        trend.level_variance + trend.covariance + both + pace.level,
        pace.kept * both,
        pace.kept**2 * trend.slope_variance + pace.slope,
    )


def sighted(count: Floats, mean: Floats, variance: Floats) -> Sighting:
    """A Poisson count whose log rate has this normal prior, by a variational approximation.

    The likelihood leaves out a term that depends on the count alone.
    """
    rough, noise = np.log(count + 0.5), 1 / (count + 0.5)
    surprise = np.where(count > 0, rough - mean, np.minimum(rough - mean, 0))
    extra = np.maximum((surprise / OUTLIER_SDS) ** 2 - variance - noise, 0)
    variance = variance + extra
    log_rate = np.minimum(
        mean + (rough - mean) * variance / (variance + noise), mean + variance * count
    )
    left = 1 / (1 / variance + np.exp(log_rate))
    for _ in range(NEWTON_STEPS):
        rate = np.exp(log_rate + np.minimum(left, 2) / 2)
        left = 1 / (1 / variance + rate)
        log_rate = log_rate + left * (count - rate - (log_rate - mean) / variance)
    rate = np.exp(log_rate + np.minimum(left, 2) / 2) + 1e-9
    fit = count * (log_rate - rough) + count - rate
    fit -= ((log_rate - mean) ** 2 + left) / variance / 2 - np.log(left / variance) / 2 - 0.5
    return Sighting(log_rate + (log_rate - mean) / (variance * rate), 1 / rate + extra, fit)


def updated(
    trend: Trend, value: Floats, noise: Floats, of_level: float = 1, of_slope: float = 0
) -> Trend:
    """After a normal observation of a weighted sum of the level and the slope."""
    with_level = of_level * trend.level_variance + of_slope * trend.covariance
    with_slope = of_level * trend.covariance + of_slope * trend.slope_variance
    precision = 1 / (of_level * with_level + of_slope * with_slope + noise)
    miss = precision * (value - of_level * trend.level - of_slope * trend.slope)
    return Trend(
        trend.level + with_level * miss,
        trend.slope + with_slope * miss,
        trend.level_variance - with_level**2 * precision,
        trend.covariance - with_level * with_slope * precision,
        trend.slope_variance - with_slope**2 * precision,
    )


def drawn_levels(rng: np.random.Generator, filtered: list[Trend], paces: list[Pace]) -> Floats:
    """`[..., period]`: one path of each belief, drawn backwards. `paces[t]` led to period t."""
    level, slope = _drawn(rng, filtered[-1])
    levels = [level]
    for trend, pace in zip(filtered[-2::-1], paces[:0:-1], strict=True):
        trend = updated(trend, level, pace.level, 1, 1)
        level, slope = _drawn(rng, updated(trend, slope, pace.slope, 0, pace.kept))
        levels.append(level)
    return np.stack(levels[::-1], axis=-1)


def _drawn(rng: np.random.Generator, trend: Trend) -> tuple[Floats, Floats]:
    first, second = rng.standard_normal((2, *trend.level.shape))
    sd = np.sqrt(np.maximum(trend.level_variance, 1e-12))
    shared = trend.covariance / sd
    own = np.sqrt(np.maximum(trend.slope_variance - shared**2, 0))
    return trend.level + sd * first, trend.slope + shared * first + own * second
