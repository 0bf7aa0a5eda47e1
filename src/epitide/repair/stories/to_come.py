"""What is still to come if an end is incomplete, from the series' own trend and noise.

Many guesses at the reporting, and at how calm the series is, are each run through a filter. They
are then drawn in proportion to how well they explain the counts.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.numerics.series import known_mean, right_aligned
from epitide.repair.nowcast.growth import picked
from epitide.repair.stories.trend import Pace, Trend, ahead, drawn_levels, sighted, updated


class Scales(NamedTuple):
    """
    Attributes:
        open_periods: How many of the newest may be short.
        turning_periods: How many of the newest a sudden turn covers.
        delay_days: The range of the typical delay to report.
        level_sd, slope_sd: Of a period's changes in a series of middling pace.
        first_slope_sd: Before any count is seen.
        kept: The share of the slope that lasts from one period to the next.
    """

    open_periods: int
    turning_periods: int
    delay_days: tuple[float, float]
    level_sd: float
    slope_sd: float
    first_slope_sd: float
    kept: float

    def at(self, pace: Floats) -> Pace:
        return Pace((self.level_sd * pace) ** 2, (self.slope_sd * pace) ** 2, self.kept)


SCALES = {
    Cadence.DAY: Scales(21, 8, (1, 12), 0.02, 0.008, 0.1, 0.97),
    Cadence.WEEK: Scales(5, 2, (2.5, 12), 0.06, 0.05, 0.25, 0.9),
    Cadence.MONTH: Scales(4, 2, (10, 45), 0.12, 0.08, 0.25, 0.7),
}
NOISE_SDS = (0.02, 0.08, 0.2, 0.45, 1.0)
PACES, PACE_PRIOR = (0.3, 1, 3, 9), (0.35, 0.4, 0.2, 0.05)
TURN_CHANCE, TURN_PACE = 0.15, 6.0
LISTED_TURN_CHANCE = 0.6
"""Line lists are kept of young outbreaks, which often come from one source or are soon checked."""
CUT_CHANCE = 0.55
"""That a week or month is short because the file was made before it ended."""
MISFIT_SD = 0.15
"""Of the log share that is in, where little is: no day's reports follow the curve exactly."""
TRUST, PAST_TRUST = 0.75, 0.5
"""Powers of the likelihood: real series are not this model, and their pace changes as they go."""
FEWEST_GUESSES, MOST_GUESSES, GUESSES_AT_ONCE = 512, 4096, 16_384
UNSEEN_VARIANCE = 1e6


class Guesses(NamedTuple):
    """`[guess, period]`: the share that is in, and the pace that a sudden turn adds."""

    share_in: Floats
    turn: Floats


class Step(NamedTuple):
    """The trend after a count, what that count says of its own rate, and its log likelihood."""

    trend: Trend
    value: Floats
    variance: Floats
    fit: Floats


def still_to_come(
    rng: np.random.Generator,
    counts: Floats,
    cadence: Cadence,
    draws: int,
    *,
    elapsed: float = 1,
    listed: bool = False,
) -> Floats:
    """`[draw, series, period]` for the newest periods. Of a NaN count, all is still to come.

    Args:
        elapsed: The share of the newest period that has passed.
        listed: The counts are of a line list.
    """
    scales = SCALES[cadence]
    age = np.arange(min(scales.open_periods, counts.shape[1]))[::-1]
    shortest, longest = scales.delay_days
    if listed:
        # A list starts with its first case, and would not exist yet if reports were far slower.
        longest = np.clip(counts.shape[1] * cadence.days / 4, 2 * shortest, longest)
    typical = np.exp(rng.uniform(np.log(shortest), np.log(longest), (_guesses(counts), 1)))
    shares = _shares_in(rng, typical, cadence, elapsed, age)
    turn = _turns(rng, counts, LISTED_TURN_CHANCE if listed else TURN_CHANCE, age, scales)
    return _in_batches(rng, counts, Guesses(shares, turn), cadence, draws)


def in_place_of_unknown(
    rng: np.random.Generator, counts: Floats, cadence: Cadence, draws: int, periods: int
) -> Floats:
    """`[draw, series, period]` for so many of the newest: each NaN count, if the rest are whole."""
    turn = _turns(rng, counts, TURN_CHANCE, np.arange(periods)[::-1], SCALES[cadence])
    return _in_batches(rng, counts, Guesses(np.ones(turn.shape), turn), cadence, draws)


def _guesses(counts: Floats) -> int:
    return int(np.clip(GUESSES_AT_ONCE // max(len(counts), 1), FEWEST_GUESSES, MOST_GUESSES))


def _turns(
    rng: np.random.Generator, counts: Floats, chance: float, age: Ints, scales: Scales
) -> Floats:
    turned = rng.random((_guesses(counts), 1)) < chance
    return turned * (age < scales.turning_periods) * TURN_PACE


def _shares_in(
    rng: np.random.Generator, typical: Floats, cadence: Cadence, elapsed: float, age: Ints
) -> Floats:
    """A Weibull delay after a share that comes at once, or a newest period that was cut short."""
    one = typical.shape
    shape = np.exp(rng.uniform(np.log(0.6), np.log(2.6 if cadence is Cadence.DAY else 1.5), one))
    prompt = (rng.random(one) < 0.3) * rng.uniform(0, 0.4, one)
    shares = 1 - (1 - prompt) * np.exp(-(((age + 0.5) * cadence.mean_days / typical) ** shape))
    if cadence is not Cadence.DAY or elapsed < 1:
        cut = rng.random(len(shares)) < (CUT_CHANCE if elapsed == 1 else 1)
        shares[cut & (rng.random(len(shares)) < 0.75)] = 1
        passed = rng.uniform(0.05, 0.85, len(shares))
        if elapsed < 1:
            # The date of a file is not always that of its newest reports.
            passed = np.where(rng.random(len(shares)) < 0.8, elapsed, passed)
        shares[:, -1] *= np.where(cut, passed, 1)
    return shares.clip(1e-4)


def _in_batches(
    rng: np.random.Generator, counts: Floats, guesses: Guesses, cadence: Cadence, draws: int
) -> Floats:
    to_come = np.empty((len(counts), draws, guesses.turn.shape[1]), np.float32)
    at_once = GUESSES_AT_ONCE // len(guesses.turn)
    for start in range(0, len(counts), at_once):
        rows = slice(start, start + at_once)
        to_come[rows] = _of_batch(rng, counts[rows], guesses, cadence, draws)
    return to_come.swapaxes(0, 1)


def _of_batch(
    rng: np.random.Generator, counts: Floats, guesses: Guesses, cadence: Cadence, draws: int
) -> Ints:
    """`[series, draw, period]`."""
    scales, width, log_share = SCALES[cadence], guesses.turn.shape[1], np.log(guesses.share_in)
    rhythm = _weekday_effects(counts, cadence)[:, None]
    trend, noise, pace = _before_the_end(rng, counts, rhythm, guesses, scales)
    if counts.shape[1] > width:
        # A slow system's older periods are short too.
        trend = trend._replace(level=trend.level - log_share[:, 0])
    counts, rhythm = counts[:, None, -width:], rhythm[..., -width:]
    paces = np.hypot(pace[..., None], guesses.turn)
    misfit = (MISFIT_SD * log_share) ** 2 / (1 - log_share)
    steps: list[Step] = []
    for t in range(width):
        before = ahead(steps[-1].trend if steps else trend, scales.at(paces[..., t]))
        offset = rhythm[..., t] + log_share[:, t]
        steps.append(_step(before, counts[..., t], offset, noise + misfit[:, t]))

    guess = _picked_by_fit(rng, TRUST * np.sum([step.fit for step in steps], axis=0), draws)
    chosen = np.arange(len(counts))[:, None], guess
    levels = drawn_levels(
        rng,
        [Trend(*(field[chosen] for field in step.trend)) for step in steps],
        [scales.at(each) for each in np.moveaxis(paces[chosen], -1, 0)],
    )
    # Each period's own departure from the trend, given what is in of it.
    value = np.stack([step.value[chosen] for step in steps], axis=-1)
    variance = np.stack([step.variance[chosen] for step in steps], axis=-1) + misfit[guess]
    own = noise[chosen][..., None] / (noise[chosen][..., None] + variance)
    levels += own * (value - levels) + np.sqrt(own * variance) * rng.normal(size=levels.shape)
    missing = 1 - guesses.share_in[guess] * np.isfinite(counts)
    return rng.poisson(missing * np.exp((levels + rhythm).clip(max=30)))


def _before_the_end(
    rng: np.random.Generator, counts: Floats, rhythm: Floats, guesses: Guesses, scales: Scales
) -> tuple[Trend, Floats, Floats]:
    """`[series, guess]`: a trend, noise variance and pace, drawn by their fit to older periods."""
    sd, pace = np.array(list(product(NOISE_SDS, PACES))).T
    first = np.take_along_axis(counts, np.argsort(np.isnan(counts), axis=1, stable=True)[:, :3], 1)
    fit = np.zeros((len(counts), len(sd)))
    level = np.log(known_mean(first, otherwise=0) + 0.3)[:, None]
    trend = Trend(*(fit + each for each in (level, 0, 2, 0, scales.first_slope_sd**2)))
    for t in range(counts.shape[1] - guesses.turn.shape[1]):
        step = _step(ahead(trend, scales.at(pace)), counts[:, t, None], rhythm[..., t], sd**2)
        trend, fit = step.trend, fit + step.fit
    prior = np.tile(PACE_PRIOR, len(NOISE_SDS))
    chosen = _picked_by_fit(rng, PAST_TRUST * fit + np.log(prior), len(guesses.turn))
    trend = Trend(*(np.take_along_axis(field, chosen, 1) for field in trend))
    return trend, sd[chosen] ** 2, pace[chosen]


def _step(trend: Trend, count: Floats, offset: Floats, noise: Floats) -> Step:
    known, mean = np.isfinite(count), (trend.level + offset).clip(-20, 30)
    sighting = sighted(np.nan_to_num(count), mean, trend.level_variance + noise)
    value = np.where(known, sighting.value - offset, trend.level)
    variance = np.where(known, sighting.variance, UNSEEN_VARIANCE)
    trend = updated(trend, value, variance + noise)
    return Step(trend, value, variance, known * sighting.log_likelihood)


def _weekday_effects(counts: Floats, cadence: Cadence) -> Floats:
    """`[series, period]`, on the log scale: those of four recent weeks, shrunk by their scatter."""
    if cadence is not Cadence.DAY:
        return np.zeros(counts.shape)
    days = right_aligned(counts, 41)[:, :-7]
    around = np.lib.stride_tricks.sliding_window_view(days, 7, axis=1).mean(axis=-1)
    logs = np.log((days[:, 3:-3] + 0.5) / (around + 0.5)).reshape(-1, 4, 7)
    weeks, effect = np.isfinite(logs).sum(axis=1), known_mean(logs, 1, otherwise=0)
    scatter = np.nansum((logs - effect[:, None]) ** 2, axis=(1, 2)) + 0.1
    error = scatter / (weeks - 1).clip(0.05).sum(axis=1) / weeks.mean(axis=1).clip(1)
    effect -= effect.mean(axis=1, keepdims=True)
    effect *= (1 - 1.5 * error / (effect.var(axis=1) + 1e-9)).clip(0)[:, None]
    return effect[:, np.arange(3 - counts.shape[1], 3) % 7]


def _picked_by_fit(rng: np.random.Generator, log_weights: Floats, count: int) -> Ints:
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    return picked(rng, weights / weights.sum(axis=1, keepdims=True), count)
