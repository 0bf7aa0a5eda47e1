"""A chain ladder: how much a period of each age rises and falls from one release to the next.

Each link is a product of ratios of weighted sums, which lets a place, a weekday or the last few
releases depart from the rest as far as their own counts show.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from epitide.core.arrays import Bools, Floats, Ints
from epitide.numerics.series import known_mean
from epitide.repair.nowcast.holidays import days_lost

AGE_BANDS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 9, 11, 14, 18, 22, 28, 35, 42, 56, 70])
SATURATION = 60
"""The level at which a place has half the weight of a very large one."""
FEW_RELEASES = 8
LONGEST_TAIL = 0.05
"""The most log change that is foreseen past the oldest age."""
LARGEST_MULTIPLE, LARGEST_SHARE = 2.5, 0.05
"""A change counts up to this multiple of the usual one, plus this share of the value."""


@dataclass(frozen=True)
class Factor:
    """One ratio of what happened to what the factors before it expected.

    Attributes:
        half_life: Of its memory, in releases.
        width: How far it borrows from nearby ages, on the log scale.
        prior: The events added to both sums, which hold it to 1.
        kept: The power to which it is raised: the share of it that is expected to last.
        skips_holidays: Or it would take a few quiet days for a lasting change.
    """

    half_life: float
    width: float
    prior: float
    by_place: bool = False
    by_weekday: bool = False
    kept: float = 1
    skips_holidays: bool = False


LASTING_DAILY = (
    Factor(60, 0.01, 0),
    Factor(60, 0.1, 5, by_weekday=True),
    Factor(60, 0.4, 10, by_place=True),
    Factor(60, 0.6, 20, by_place=True, by_weekday=True),
)
RECENT_DAILY = (Factor(2, 0.55, 10, by_place=True, kept=0.85, skips_holidays=True),)
LASTING = (Factor(20, 0.01, 0), Factor(20, 0.3, 5, by_place=True))
RECENT = (Factor(1, 0.5, 20), Factor(2, 0.7, 10, by_place=True))
PLAIN_DEPARTURE = 1.5
"""The log ratio at which a prior has half its weight."""
EVIDENCE_POWER = 0.75
"""Scatter beyond Poisson's is partly real change, so it discounts a place's counts only partly."""


@dataclass(frozen=True, eq=False)
class Revisions:
    """What happened between consecutive releases, summed in bands of age.

    Attributes:
        moves: `[direction, release, location, band]`: rises, then falls.
        exposure: `[release, location, band]`, the values that they were made to; 0 where unseen.
        weight: `[release, location, 1]`, which keeps large places from speaking for all.
        pooled: `[location]`, the places that others may learn from.
        dispersion: `[location, 1]`, the variance of the moves over that of Poisson counts.
        lost: `[release, location, 1]`, 1 on a holiday, -1 while it is made up for, and else 0.
        band: `[age]`, the band of the step from each age to the next.
    """

    moves: Floats
    exposure: Floats
    weight: Floats
    pooled: Bools
    dispersion: Floats
    lost: Ints
    band: Ints
    cycle: int

    def until(self, row: int) -> Revisions:
        """Those known at a row of the triangle."""
        return replace(
            self,
            moves=self.moves[:, :row],
            exposure=self.exposure[:row],
            weight=self.weight[:row],
            lost=self.lost[:row],
        )


@dataclass(frozen=True, eq=False)
class Ladder:
    """Expected log rises and falls, summed from age 0: `[direction, location, phase, age]`.

    A period's phase is its present age modulo the cycle, which fixes its releases' weekdays.
    """

    climbed: Floats

    def ahead(self, stop: Ints) -> Floats:
        """`[direction, location, age]`: the rise and fall from each present age to age `stop`."""
        age = np.arange(len(stop))
        phase, stop = age % self.climbed.shape[2], stop.clip(age, self.climbed.shape[3] - 1)
        return self.climbed[:, :, phase, stop] - self.climbed[:, :, phase, age]


def revisions_in(triangle: Floats, pooled: Bools, cycle: int) -> Revisions:
    """The triangle's changes, with one-off restatements and failed reports cut down to size."""
    raw = revisions = _banded(triangle, pooled, cycle)
    allowance = LARGEST_SHARE * raw.exposure / np.bincount(raw.band).astype(np.float32)
    factors = LASTING_DAILY if cycle > 1 else LASTING
    expected = raw.moves
    for _ in range(2):
        expected = plausible = _fitted(revisions, factors)[1]
        if cycle > 1:
            # A weekday has few releases, so its factor could excuse an outlier among them.
            any_day = tuple(factor for factor in factors if not factor.by_weekday)
            plausible = np.minimum(expected, 3 * _fitted(revisions, any_day)[1])
        moves = np.minimum(raw.moves, LARGEST_MULTIPLE * (plausible + 1) + allowance)
        miss, usual = moves - expected, expected.sum(axis=0)
        # Mean absolute deviations: as seen, and of a Poisson count.
        scatter = (raw.weight * np.abs(miss[0] - miss[1])).sum(axis=(0, 2))
        poisson = (raw.weight * np.minimum(0.8 * np.sqrt(usual), 2 * usual)).sum(axis=(0, 2))
        dispersion = ((scatter + 5) / (poisson + 5)).clip(1) ** 2
        revisions = replace(raw, moves=moves, dispersion=dispersion[:, None])
    if cycle == 1:
        # A week with few revisions is more often one whose reports came on time.
        return revisions
    lost = days_lost(revisions.moves[0], expected[0], pooled, revisions.dispersion)
    return replace(revisions, lost=lost)


def fit_ladder(revisions: Revisions, tail: float = 0) -> Ladder:
    """The links that the next releases should show, and one more for all later ages.

    Args:
        tail: That last link, in units of the one before it.
    """
    cycle, age = revisions.cycle, np.arange(len(revisions.band))
    links = _fitted(revisions, LASTING_DAILY + RECENT_DAILY if cycle > 1 else LASTING + RECENT)[0]
    weekday = (age - np.arange(cycle)[:, None] + 1) % cycle
    rises, falls = links.swapaxes(1, 2)[:, :, weekday, revisions.band]
    # What falls is a share of the value once it has risen.
    steps = np.stack([np.log1p(rises), -np.log1p(-(falls / (1 + rises)).clip(0, 0.9))])
    later = np.minimum(tail * steps[..., -1:].mean(axis=2, keepdims=True), LONGEST_TAIL)
    steps = np.concatenate([steps, np.broadcast_to(later, steps[..., -1:].shape)], axis=3)
    return Ladder(np.pad(steps.cumsum(axis=3), [(0, 0)] * 3 + [(1, 0)]))


def falls_expected(revisions: Revisions) -> float:
    """The share of the fitted falls to expect again: among few releases, one may be a fluke."""
    exposure = revisions.exposure.sum(axis=(1, 2))
    falls = revisions.moves[1].sum(axis=(1, 2))[exposure > 0] / exposure[exposure > 0]
    if len(falls) >= FEW_RELEASES or not falls.any():
        return 1
    return min(float(np.sort(np.pad(falls, (0, 1)))[len(falls) // 2] / falls.mean()), 1)


def _banded(triangle: Floats, pooled: Bools, cycle: int) -> Revisions:
    rows, locations, ages = triangle.shape
    starts = AGE_BANDS[ages - 1 > AGE_BANDS]
    sums = np.zeros((3, rows - 1, locations, len(starts)), np.float32)
    levels = np.zeros((rows - 1, locations, 1), np.float32)
    for row in range(rows - 1):
        before, after = triangle[row, :, :-1], triangle[row + 1, :, 1:]
        levels[row, :, 0] = known_mean(after[:, : 3 * cycle], otherwise=0)
        # A trace of exposure gives a finite link to an age at which nothing is ever in.
        trace = 0.1 * (levels[row] + 0.1) / (levels[row] + 20)
        change = after - before
        # A period far below a younger one, which then leaps, was a failed report.
        failed = 10 * (before[:, 1:] + 1) < np.minimum(before[:, :-1], after[:, 1:])
        change[:, 1:][failed] = np.nan
        cells = np.where(np.isfinite(change), [change, -change, before + trace], 0).clip(0)
        sums[:, row] = np.add.reduceat(cells, starts, axis=2)
    band = np.searchsorted(starts, np.arange(ages - 1), side="right") - 1
    weight, dispersion = SATURATION / (SATURATION + levels), np.ones((locations, 1), np.float32)
    return Revisions(
        sums[:2], sums[2], weight, pooled, dispersion, np.zeros(weight.shape, int), band, cycle
    )


def _fitted(revisions: Revisions, factors: tuple[Factor, ...]) -> tuple[Floats, Floats]:
    """Links, `[direction, days ahead modulo the cycle, location, band]`, and the moves they fit."""
    exposure, cycle = revisions.exposure, revisions.cycle
    rows, locations, bands = exposure.shape
    # Time is counted in releases that showed the age, so that a pause does not wipe the memory.
    shown = exposure.sum(axis=1, keepdims=True) > 0
    weekday = np.arange(1 - rows, 1) % cycle
    log_age = np.log(AGE_BANDS[:bands] + 2, dtype=np.float32)
    evidence = revisions.weight / revisions.dispersion**EVIDENCE_POWER
    links = np.ones((2, cycle, locations, bands), np.float32)
    expected = np.stack([exposure, exposure])
    for factor in factors:
        counted = revisions.lost == 0 if factor.skips_holidays else np.True_
        ago = (np.cumsum((shown & counted)[::-1], axis=0, dtype=np.float32)[::-1] - 1).clip(0)
        weight = evidence * counted * np.exp2(-ago / factor.half_life)
        groups = weekday == np.arange(cycle)[:, None] if factor.by_weekday else np.ones((1, rows))
        sums = [
            groups.astype(np.float32) @ (weight * cells).reshape(2, rows, -1)
            for cells in (revisions.moves, expected)
        ]
        sums = np.reshape(sums, (2, 2, -1, locations, bands))
        if not factor.by_place:
            sums = sums[..., revisions.pooled, :].sum(axis=3, keepdims=True)
        near = np.exp(-0.5 * ((log_age[:, None] - log_age) / factor.width) ** 2)
        happened, foreseen = sums @ near
        prior = factor.prior
        ratio = (happened + prior) / (foreseen + prior + 1e-12)
        if prior:
            # A heavy-tailed prior, which lets go once a departure is plainly large.
            prior = prior / (1 + (np.log(ratio) / PLAIN_DEPARTURE) ** 2)
            ratio = (happened + prior) / (foreseen + prior)
        ratio **= factor.kept
        links *= ratio
        expected *= ratio[:, weekday] if factor.by_weekday else ratio
    return links, expected
