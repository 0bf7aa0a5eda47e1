"""A smooth curve through log counts, with no epidemic law: the growth rate just wanders."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import DAYS_PER_YEAR
from epitide.numerics.incidence import window_sums
from epitide.numerics.series import fill_gaps

COUNT_OFFSET = 0.5
GROWTH_MEMORY_DAYS = 56
FIRST_LEVEL_SD = 3.0
WEEKLY_GROWTH_SDS = (0.01, 2.0)
# No curve is trusted to better than 2%, even through data that have no noise.
NOISE_SDS = (0.02, 0.8)
GRID = 7
# A series is given up if a rough regression leaves more misfit or autocorrelation than these.
ROUGH_MISFIT, MOST_PERSISTENCE = 2.0, 0.35
# Scatter above this, beyond that of counting, would hide any misfit.
MOST_NOISE = 0.25
SCREENED_AT_ONCE = 260


@dataclass(frozen=True, eq=False)
class FreeCurve:
    """The posterior of one series' log level, over a grid of roughness and noise.

    Attributes:
        levels: The log counts, NaN where unknown.
        sampling: Each level's variance from counting and from the nowcast.
        noise: The variance that is left, common to all levels.
        evidence: The log probability of the levels.
        chances: Of each cell of the grid.
    """

    levels: Floats
    sampling: Floats
    noise: float
    evidence: float
    chances: Floats
    mean: Floats


def fit_free_curve(counts: Floats, log_sd: Floats, days: int) -> FreeCurve:
    """`counts` are in blocks of `days`, three or more, and one of them is known."""
    levels = np.log(counts + COUNT_OFFSET)
    nearby = window_sums(fill_gaps(counts), 1, 1) / window_sums(np.ones(len(counts)), 1, 1)
    sampling = 1 / (nearby + 1) + log_sd**2
    grids = [np.geomspace(*bounds, GRID) for bounds in (NOISE_SDS, WEEKLY_GROWTH_SDS)]
    chances = on_grid(levels, sampling, days, *grids).chances.reshape(GRID, GRID)
    # A second grid covers only the part of the first that matters.
    share_of_prior = 1.0
    for axis, grid in enumerate(grids):
        likely = np.flatnonzero(chances.sum(axis=1 - axis) > 1e-3)
        low, high = max(likely[0] - 1, 0), min(likely[-1] + 1, GRID - 1)
        grids[axis] = np.geomspace(grid[low], grid[high], GRID)
        share_of_prior *= (high - low) / (GRID - 1)
    fine = on_grid(levels, sampling, days, *grids)
    return replace(fine, evidence=fine.evidence + np.log(share_of_prior))


def on_grid(
    levels: Floats, sampling: Floats, days: int, noise_sds: Floats, weekly_growth_sds: Floats
) -> FreeCurve:
    """The exact posterior if the two sds are equally likely to be any pair of those given."""
    from scipy.linalg import cho_solve_banded, cholesky_banded

    known, length = np.isfinite(levels), len(levels)
    growth_sd, noise_sd = (a.reshape(-1, 1) for a in np.meshgrid(weekly_growth_sds, noise_sds))
    growth_sd = growth_sd * days / 7

    # Row t of the prior's square root weighs levels t, t - 1 and t - 2.
    keep = np.exp(-days / GROWTH_MEMORY_DAYS)
    root = np.array([1, -1 - keep, keep])[:, None, None] / (growth_sd * np.sqrt(1 - keep**2))
    root = np.repeat(root, length, axis=2)
    root[:, :, 0] = np.array([1 / FIRST_LEVEL_SD, 0, 0])[:, None]
    root[:, :, 1] = np.array([1, -1, 0])[:, None] / growth_sd[:, 0]
    now, back, further = root.reshape(3, -1)

    def later(row: Floats, by: int) -> Floats:
        return np.roll(row, -by)

    weight = known / (sampling + noise_sd**2)
    diagonal = now**2 + later(back**2, 1) + later(further**2, 2) + weight.ravel()
    bands = np.stack([now * further, now * back + later(back * further, 1), diagonal])
    # All cells of the grid are solved at once, as the blocks of one banded matrix.
    factor = cholesky_banded(bands, check_finite=False)
    centre = levels[known.argmax()]
    centred = np.nan_to_num(levels - centre)
    pull = weight * centred
    means = cho_solve_banded((factor, False), pull.ravel(), check_finite=False).reshape(-1, length)
    factor = factor.reshape(3, -1, length)
    evidence = (
        np.log(root[0] / factor[2]).sum(axis=1)
        + 0.5 * np.log(weight[:, known] / (2 * np.pi)).sum(axis=1)
        - 0.5 * (pull * (centred - means)).sum(axis=1)
    )
    chances = np.exp(evidence - evidence.max())
    total = float(evidence.max() + np.log(chances.mean()))
    chances /= chances.sum()
    noise = float(chances @ noise_sd[:, 0] ** 2)
    return FreeCurve(levels, sampling, noise, total, chances, chances @ means + centre)


def is_plausible(curve: FreeCurve, days: int) -> bool:
    """A quick test that rules out most real series, applied to a few years at a time."""
    known = np.flatnonzero(np.isfinite(curve.levels))
    if np.nanmax(curve.levels) < np.log(10) or curve.noise > MOST_NOISE**2:
        return False
    parts = np.array_split(known, -(-len(known) // SCREENED_AT_ONCE))
    spans = (slice(part[0], part[-1] + 1) for part in reversed(parts))
    sd = np.sqrt(curve.sampling + curve.noise)
    return all(_regression_leaves_noise(curve.levels[span], sd[span], days) for span in spans)


def _regression_leaves_noise(levels: Floats, sd: Floats, days: int) -> bool:
    """Under SIRS, growth falls in step with those recovered, who are a fading sum of the curve."""
    known, curve = np.isfinite(levels), np.exp(fill_gaps(levels) - np.nanmax(levels))
    years = np.arange(len(curve)) * days / DAYS_PER_YEAR
    waves = [f(2 * np.pi * n * years) for n in (1, 2) for f in (np.cos, np.sin)]
    target = (levels / sd)[known]
    for waning in (0.3, 1.0, 3.0, 10.0):
        fading = np.exp(-waning * years)
        stocks = (np.ones(len(curve)), curve, np.convolve(curve, fading)[: len(curve)], fading)
        forced = [stock * wave for stock in stocks for wave in waves[:2]]
        growth = np.cumsum([*stocks, years, *forced, *waves[2:]], axis=1)
        design = (np.vstack([stocks[0], growth]) / sd).T[known]
        residual = target - design @ np.linalg.lstsq(design, target)[0]
        persistence = residual[1:] @ residual[:-1] / (residual @ residual + len(residual) / 10)
        if np.mean(residual**2) < ROUGH_MISFIT and persistence < MOST_PERSISTENCE:
            return True
    return False
