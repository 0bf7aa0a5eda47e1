"""How wrong the ladder has been on this file: it is refitted at earlier releases and checked."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.repair.nowcast.ladder import Revisions, fit_ladder

ORIGINS, HALF_LIFE = 16, 8
"""How many earlier releases are checked, and after how many a check counts half."""
MOST_CHECKED_CELLS = 1_500_000
USUAL_SCALE = 0.25
OVERALL_SD, PLACE_SD, AGE_SD = 0.7, 0.8, 0.4
"""How far the log scale may be from the usual one, for the file, a place and an age."""
SHORT_BY, SHORTFALL_ODDS = 0.13, 4
"""The log error, beyond one sd, that marks a report as short; and how many each stands for."""
FITTED_TAILS = 12
"""Light, so that rare revisions widen the range and are not passed over as outliers."""
DRAWN_TAILS, DRAWN_SCALE = 3, 0.85
FEW_RISES, LARGEST_SWING = 5, 0.8
MEMORY_PERIODS = {1: 4, 7: 14}
"""By the cycle: how far apart two periods are when their errors' correlation has fallen to 1/e."""


@dataclass(frozen=True, eq=False)
class Errors:
    """The errors to expect in the log growth, apart from counting noise.

    Attributes:
        scale: `[location, age]`, which `_exposed` multiplies.
        scale_sd: `[location, 1]`, the doubt about the log of `scale`.
        lasting: `[location, 1]`, the share of the variance that nearby periods have in common.
        common: The share of that which all places have in common.
        failure: The share of newest values that were under half of what they should have been.
        shortfall: `[location]`, the odds of late that a newest value is unusually short.
    """

    scale: Floats
    scale_sd: Floats
    lasting: Floats
    common: float
    failure: float
    shortfall: Floats

    def draw(self, rng: np.random.Generator, change: Floats, count: int, cycle: int) -> Floats:
        """`[location, draw, age]`, for periods whose expected rises and falls sum to `change`."""
        locations, ages = change.shape
        lag = np.abs(np.arange(ages) - np.arange(ages)[:, None])
        root = np.linalg.cholesky(np.exp(-lag / MEMORY_PERIODS[cycle])).astype(np.float32)
        z = rng.standard_normal((locations, count, ages), np.float32)
        z *= (1 - self.common) ** 0.5
        z += self.common**0.5 * rng.standard_normal((count, ages), np.float32)
        z = z @ root.T
        z *= np.sqrt(self.lasting)[..., None]
        z += np.sqrt(1 - self.lasting)[..., None] * rng.standard_normal(z.shape, np.float32)
        size = np.sqrt(DRAWN_TAILS / rng.chisquare(DRAWN_TAILS, (locations, count)))
        size *= np.exp(self.scale_sd * rng.standard_normal(size.shape))
        z *= DRAWN_SCALE * size.clip(0, 8)[..., None]
        z *= (self.scale[:, :ages] * _exposed(change))[:, None]
        return z


class Checks(NamedTuple):
    """Each `[origin, location, age]`, with no weight where there was nothing to check."""

    log_error: Floats
    counting_variance: Floats
    change: Floats
    weight: Floats


def past_errors(triangle: Floats, came: Ints, revisions: Revisions, batch: Floats) -> Errors:
    """With few earlier releases, or none, the errors are those of a wide prior."""
    checks, cycle = _checks(triangle, came, revisions, batch), revisions.cycle
    scale, scale_sd = _scales(checks, cycle)
    systematic = (scale * _exposed(checks.change)) ** 2
    sd = np.sqrt(systematic + checks.counting_variance)
    z = np.sqrt(checks.weight) * (checks.log_error / sd).clip(-3, 3)
    explained = (z**2 * systematic / sd**2).sum(axis=(0, 2))

    lags = range(1, 2 + cycle // 3)
    together = np.mean([(z[..., lag:] * z[..., :-lag]).sum(axis=(0, 2)) for lag in lags], axis=0)
    usual = (together.sum() + 0.7 * 2) / (explained.sum() + 2)
    lasting = (
        (together + 5 * usual) / (explained + 5) * np.exp(np.mean(lags) / MEMORY_PERIODS[cycle])
    )
    pairs = (z.sum(axis=1) ** 2 - (z**2).sum(axis=1)).sum()
    common = (pairs + 0.3) / ((z.shape[1] - 1) * explained.sum() + 1)
    newest = checks.weight[..., 0] > 0
    failed = newest & (checks.log_error > np.log(2) + 3 * sd)[..., 0]
    short = ((checks.log_error > SHORT_BY + sd) * checks.weight)[..., 0].sum(axis=0)
    checked = checks.weight[..., 0].sum(axis=0)
    usually_short = (short.sum() + 0.1) / (checked.sum() + 10)
    return Errors(
        scale,
        scale_sd,
        lasting.clip(0.2, 1)[:, None].astype(np.float32),
        float(np.clip(common, 0, 0.9)),
        float((failed.sum() + 0.3) / (newest.sum() + 30)),
        SHORTFALL_ODDS * (short + 10 * usually_short) / (checked + 10),
    )


def far_swing(revisions: Revisions, age: int, spell: int) -> Floats:
    """`[location, 1]`: the log sd of a place's rises past an age, from one spell to the next.

    The checks are too recent to show it. What all places share is left to them.
    """
    if age >= len(revisions.band):
        return np.zeros((len(revisions.pooled), 1))
    starts = np.arange(0, len(revisions.exposure), spell)
    rises, exposure = (
        np.add.reduceat(cells[::-1, :, revisions.band[age] :].sum(axis=2), starts)
        for cells in (revisions.moves[0], revisions.exposure)
    )
    pooled_rises, pooled_exposure = (
        cells[:, revisions.pooled].sum(axis=1, keepdims=True) for cells in (rises, exposure)
    )
    expected = exposure * pooled_rises / (pooled_exposure + 1e-9)
    expected *= rises.sum(axis=0) / (expected.sum(axis=0) + 1e-9)
    squares = np.log((rises + FEW_RISES) / (expected + FEW_RISES)) ** 2
    spells = ((expected > 0).sum(axis=0) - 1).clip(1)
    return np.sqrt(squares.sum(axis=0) / spells).clip(max=LARGEST_SWING)[:, None]


def _exposed(change: Floats) -> Floats:
    """How errors grow with the change expected: a small change is less sure, for its size."""
    return change**0.7 / np.sqrt(1 + change) + np.minimum(10 * change, 0.01)


def _scales(checks: Checks, cycle: int) -> tuple[Floats, Floats]:
    """Fisher scoring of the log scale, as a sum of terms for the file, the place and the age."""
    _, locations, ages = checks.weight.shape
    log_age = np.log(np.arange(ages) + 2 * cycle**0.5)
    near = np.exp(-0.5 * ((log_age[:, None] - log_age) / 0.3) ** 2)
    totals = (
        lambda cells: cells.sum(),
        lambda cells: cells.sum(axis=1, keepdims=True),
        lambda cells: cells.sum(axis=0) @ near,
    )
    terms = [np.zeros(1), np.zeros((locations, 1)), np.zeros(ages)]
    precisions = [np.zeros(1)] * 3
    exposed, tails = (USUAL_SCALE * _exposed(checks.change)) ** 2, FITTED_TAILS
    for _ in range(5):
        for term, prior_sd in enumerate((OVERALL_SD, PLACE_SD, AGE_SD)):
            systematic = np.exp(2 * sum(terms), dtype=np.float32) * exposed
            variance = systematic + checks.counting_variance
            share, squared = systematic / variance, checks.log_error**2 / variance
            slope = checks.weight * share * ((tails + 1) * squared / (tails + squared) - 1)
            information = 2 * checks.weight * share**2
            precisions[term] = totals[term](information.sum(axis=0)) + prior_sd**-2
            step = (totals[term](slope.sum(axis=0)) - terms[term] / prior_sd**2) / precisions[term]
            terms[term] = terms[term] + step.clip(-1, 1)
    return USUAL_SCALE * np.exp(sum(terms)), np.sqrt(1 / precisions[0] + 1 / precisions[1])


def _checks(triangle: Floats, came: Ints, revisions: Revisions, batch: Floats) -> Checks:
    """Each origin's nowcast, against the last release before any long pause."""
    _, locations, ages = triangle.shape
    cycle, age = revisions.cycle, np.arange(ages)
    linked = revisions.exposure.any(axis=(1, 2))
    ends = np.flatnonzero(~np.append(linked, False))
    usable = came[np.append(False, linked)[came] & np.append(linked, False)[came]][::-1]
    # In daily data, steps of three days reach every weekday.
    origins = usable[np.unique(-usable // (1 + cycle // 3), return_index=True)[1]][:ORIGINS]
    stride = -(-ORIGINS // max(MOST_CHECKED_CELLS // (locations * ages), 4))
    checks = np.zeros((4, len(origins[::stride]), locations, ages), np.float32)
    checks[1] = 1
    for number, origin in enumerate(origins[::stride]):
        steps = np.minimum(ends[np.searchsorted(ends, origin)] - origin, ages - 1 - age)
        rise, fall = fit_ladder(revisions.until(origin)).ahead(age + steps)
        then, later = triangle[origin], triangle[origin + steps, :, age + steps].T
        shrunk = later * np.exp(-(rise - fall).clip(-30, 30))
        error = np.log((shrunk + 0.5) / (then + 0.5))
        counting = batch * (1e-3 - np.expm1(-rise - fall)) / (then + 0.5)
        # Neighbouring and older periods repeat much of each other's evidence.
        weight = 2 * steps / (steps + cycle) / (age + cycle) * 0.5 ** (number * stride / HALF_LIFE)
        found = np.broadcast_arrays(error, counting, rise + fall, weight)
        checks[:, number] = np.where(np.isfinite(error), found, checks[:, number])
    return Checks(*checks)
