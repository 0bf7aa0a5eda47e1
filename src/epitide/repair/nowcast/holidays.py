"""Daily releases that brought far less than usual, as on a public holiday or in an outage.

They are found from the reports themselves, so no country's calendar is needed.
"""

import numpy as np

from epitide.core.arrays import Bools, Floats, Ints
from epitide.repair.windows import nan_median, neighbours

QUIET_SHARE, QUIET_SDS = 0.5, 3
"""A holiday brings under this share of the usual rises, and so many sds fewer."""
USUAL_RELEASES = 9
"""The usual is that of so many releases before, so a lasting slowdown soon counts as usual."""
CLOSURE_DAYS = 4
"""Quiet releases count only with another so near. A lone one is best taken as any other."""
CATCHING_UP = 2
"""So many releases after a holiday may bring what it lacked, which will not last either."""
WAITING_CHANCE, BEHIND_DAYS = 0.3, 7
"""That a holiday's reports are yet to come. Where its events fell too, they never do."""


def days_lost(rises: Floats, expected: Floats, pooled: Bools, dispersion: Floats) -> Ints:
    """`[release, location, 1]`, from rises by band: 1 on a holiday, -1 while catching up.

    A small place has a holiday if all places together do, and a large one may have its own.
    """
    rises, expected = rises.sum(axis=2).T, expected.sum(axis=2).T
    all_rises, all_expected = (each[pooled].sum(0, keepdims=True) for each in (rises, expected))
    everywhere = _quiet(all_rises, all_expected, np.median(dispersion[pooled], keepdims=True))
    quiet = _quiet(rises, expected, dispersion) | (everywhere & (rises < expected))
    around = neighbours(quiet.astype(float), range(-CLOSURE_DAYS, CLOSURE_DAYS + 1))
    quiet &= np.nansum(around, axis=2) > 1
    just_after = np.nansum(neighbours(quiet.astype(float), range(-CATCHING_UP, 0)), axis=2) > 0
    catching_up = just_after & (rises > expected)
    return np.select([quiet, catching_up], [1, -1]).T[..., None]


def put_off(rng: np.random.Generator, lost: Ints, climbed: Floats, count: int) -> Floats:
    """`[location, draw, age]`: the log rise that recent holidays may have left undone.

    If the work waits, each period is as many days behind. `climbed` is `[location, age]`.
    """
    age = np.arange(climbed.shape[1])
    behind = np.pad((lost[: -BEHIND_DAYS - 1 : -1, :, 0] > 0).cumsum(axis=0), ((1, 0), (0, 0)))
    behind = behind[age.clip(max=len(behind) - 1)].T
    owed = climbed - np.take_along_axis(climbed, age - behind, axis=1)
    waits = (rng.random((count, 1)) < WAITING_CHANCE) * rng.uniform(0.3, 1.2, (count, 1))
    return waits * owed[:, None]


def _quiet(rises: Floats, expected: Floats, dispersion: Floats) -> Bools:
    ratio = np.where(expected > 0, rises + 0.5, np.nan) / (expected + 0.5)
    usual = expected * nan_median(neighbours(ratio, range(-USUAL_RELEASES, 0)))
    beyond_chance = usual - rises > QUIET_SDS * np.sqrt(dispersion * usual)
    return (rises < QUIET_SHARE * usual) & beyond_chance
