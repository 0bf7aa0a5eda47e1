"""A weekday pattern of reporting that has stopped, begun or changed in the last three months."""

import numpy as np
from scipy.special import softmax

from epitide.core.arrays import Floats
from epitide.core.positions import last_marked

# It may have stopped or changed so many days ago, each with this chance beforehand.
STOPPED_DAYS, CHANGED_DAYS, CHANGE_CHANCE = np.arange(3, 15), np.r_[8:28, 28:85:3], 0.002
PATTERN_DAYS, FEWEST_DAYS = 98, 22
# Daily misfits of the log counts that are smaller than this tell no account from another.
LEAST_MISFIT = 0.02
# A weekday's effect is drawn towards none, as if by so many more weeks without one.
SHRINKAGE = 0.2
LOWEST_WEEKDAY_FACTOR = 0.1


def to_old_pattern(counts: Floats) -> Floats:
    """`[location, day]` factors that give the days since a change the pattern from before it.

    Each account of when the pattern changed foretells every day's rise or fall from the same
    weekday in other weeks. A day never foretells itself, so a real surge favours no account.
    """
    if counts.shape[1] < FEWEST_DAYS:
        return np.ones(counts.shape)
    # Each location's days are counted back from its own last report.
    days = min(PATTERN_DAYS, counts.shape[1] - 1)
    padded = np.pad(counts, ((0, 0), (days + 1, 0)))
    recent = last_marked(np.isfinite(counts))[:, -1:] + 1 + np.arange(days + 1)
    values = np.take_along_axis(padded, recent, axis=1)
    factors = np.ones(padded.shape)
    steps = np.diff(np.log(np.where(values > 0, values, np.nan))).astype(np.float32)
    np.put_along_axis(factors, recent[:, 1:], _factors(steps), axis=1)
    return factors[:, days + 1 :]


def _factors(steps: Floats) -> Floats:
    """From each day's change in the log count, averaged over the accounts by their chances."""
    known = np.isfinite(steps)
    steps, days = np.where(known, steps, 0), steps.shape[1]

    # The first account is that the pattern holds. A new one needs two weeks of the old before it.
    ages = np.r_[0, STOPPED_DAYS, CHANGED_DAYS[days - CHANGED_DAYS >= 14]]
    since, weekday = np.arange(days, 0, -1) <= ages[:, None], np.arange(days) % 7
    # `[account, day]`: the days that show its old pattern, and those that show a new one. No old
    # pattern is read from the newest days, or a surge in them would favour one that had stopped.
    old = ~since & (np.arange(days, 0, -1) > STOPPED_DAYS[-1])
    new = since & (np.arange(len(ages)) > len(STOPPED_DAYS))[:, None]
    cells, on_weekday = np.stack([steps, known]), np.eye(7, dtype=np.float32)[weekday, None]
    # `[2, location, account, weekday]`: the sums of their steps, and their numbers.
    before, after = (np.tensordot(cells, part.T[..., None] * on_weekday, 1) for part in (old, new))
    own = np.where(since, after[..., weekday], before[..., weekday])
    totals, sizes = own - cells[:, :, None] * (old | new)
    foretold = totals / (sizes + SHRINKAGE)
    misfit = (np.abs(steps[:, None] - foretold) * known[:, None]).sum(axis=2) + LEAST_MISFIT * days
    prior = np.log(np.where(ages > 0, CHANGE_CHANCE, 1))
    chance = softmax(prior - known.sum(axis=1, keepdims=True) * np.log(misfit), axis=1)

    change = _log_pattern(*before) - _log_pattern(*after)
    return np.exp(np.einsum("la,lad,ad->ld", chance, change[..., weekday], since))


def _log_pattern(totals: Floats, sizes: Floats) -> Floats:
    """From the sums and the numbers of each weekday's log steps."""
    steps = totals / np.maximum(sizes, 1)
    pattern = 7 * softmax(np.cumsum(steps - steps.mean(axis=-1, keepdims=True), axis=-1), axis=-1)
    return np.log(np.maximum(pattern, LOWEST_WEEKDAY_FACTOR))
