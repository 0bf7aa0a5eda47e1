"""Releases that brought far less than usual, as on a public holiday or in an outage.

They are found from the reports themselves, so no country's calendar is needed.
"""

import numpy as np

from epitide.core.arrays import Bools, Floats
from epitide.repair.windows import nan_median, neighbours

QUIET_SHARE, QUIET_SDS = 0.5, 3
"""A holiday brings under this share of the usual rises, and so many sds fewer."""
USUAL_RELEASES = 9
"""The usual is that of so many releases before, so a lasting slowdown soon counts as usual."""


def holidays(rises: Floats, expected: Floats, pooled: Bools, dispersion: Floats) -> Bools:
    """`[release, location, 1]` from `[release, location, band]`.

    A small place has a holiday if all places together do, and a large one may have its own.
    """
    rises, expected = rises.sum(axis=2).T, expected.sum(axis=2).T
    all_rises, all_expected = (each[pooled].sum(0, keepdims=True) for each in (rises, expected))
    everywhere = _quiet(all_rises, all_expected, np.median(dispersion[pooled], keepdims=True))
    return (_quiet(rises, expected, dispersion) | (everywhere & (rises < expected))).T[..., None]


def _quiet(rises: Floats, expected: Floats, dispersion: Floats) -> Bools:
    ratio = np.where(expected > 0, rises + 0.5, np.nan) / (expected + 0.5)
    usual = expected * nan_median(neighbours(ratio, range(-USUAL_RELEASES, 0)))
    beyond_chance = usual - rises > QUIET_SDS * np.sqrt(dispersion * usual)
    return (rises < QUIET_SHARE * usual) & beyond_chance
