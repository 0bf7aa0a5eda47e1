"""What both models of reporting hand on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from epitide.core.arrays import Floats, Ints

MOST_DRAWS, FEWEST_DRAWS = 400, 50
MOST_DRAWN_CELLS = 12_000_000
OPEN_CHANGE = 0.002
"""A period is settled once it is unlikely to change by this share."""
FAR_DAYS = 42
"""Rises past this age come in spells, as offices clear out old records."""


@dataclass(frozen=True)
class Doubts:
    """How far a series' own course may overrule what its reports suggest.

    Attributes:
        failure: The chance that the newest reports are far too low, for no reason on view.
        shortfall: `[location]`, the odds that they are a quarter or so too low.
        trust: The share of the growth's variance that the course may explain.
    """

    failure: float
    shortfall: Floats
    trust: float

    def of(self, rows: slice) -> Doubts:
        return Doubts(self.failure, self.shortfall[rows], self.trust)


@dataclass(frozen=True, eq=False, kw_only=True)
class Growth:
    """How the open periods will change. Arrays are `[location, period]`, the newest period last.

    Attributes:
        so_far: What is in, for the whole series.
        draws: `[location, draw, period]`, the log of the final over the present expected value.
        ahead: The expected log rise and fall of each open period, until so many days after it.
        unit: `[location, 1]`, the signal's value of one event.
        batch: `[location, 1]`, how many events tend to be reported together.
        far_swing: `[location, 1]`, the log sd of the rises past `FAR_DAYS`, beyond `draws`.
        placed: `[location, draw, period]`: `so_far` for at least the open periods, where some of
            its cases have been dated at random.
        delay_days: In a line list, the mean delay of cases some weeks old, and of the newest.
    """

    so_far: Floats
    draws: Floats
    ahead: Callable[[float], tuple[Floats, Floats]]
    doubts: Doubts
    unit: Floats
    batch: Floats
    far_swing: Floats
    placed: Floats | None = None
    delay_days: tuple[float, float] | None = None

    def counts(self, periods: int) -> Floats:
        """The newest periods of `so_far`, in events."""
        return self.so_far[:, -periods:].clip(0) / self.unit

    def padded(self, periods: int, rows: slice) -> Floats:
        """`draws` for so many of the newest periods, open or not."""
        draws = self.draws[rows, :, -periods:]
        return np.pad(draws, ((0, 0), (0, 0), (periods - draws.shape[2], 0)))


def draw_count(cells: int) -> int:
    return int(np.clip(MOST_DRAWN_CELLS // cells, FEWEST_DRAWS, MOST_DRAWS))


def smoothed(cells: Floats, sd: float) -> Floats:
    """Each period's mean with its neighbours, under a bell of so many periods."""
    period = np.arange(cells.shape[-1])
    bell = np.exp(-0.5 * ((period - period[:, None]) / sd).clip(-20, 20) ** 2)
    return cells @ (bell / bell.sum(axis=0))


def picked(rng: np.random.Generator, probabilities: Floats, count: int) -> Ints:
    """`[location, draw]` choices from `[location, choice]` probabilities."""
    uniform = rng.random((len(probabilities), count, 1))
    return (uniform > probabilities.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
