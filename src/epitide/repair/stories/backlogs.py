"""How likely each spike is to be a backlog, judged with up to eight later periods."""

from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.numerics.logistic import sigmoid
from epitide.repair.faults import UNDONE_WITHIN
from epitide.repair.stories import network
from epitide.repair.stories.network import BACKLOG_AGES, WINDOW
from epitide.repair.windows import nan_median

# Smaller spikes are not worth asking about.
LEAST_RATIO, LEAST_EXCESS = 2.0, 10
# A backlog is moved in the log from this probability on. Until then the report stands.
MOVED_FROM = 0.9
SPIKES_AT_ONCE = 20_000


class Spikes(NamedTuple):
    """`[location, period]`: the chance of a backlog and, if so, the count without it."""

    probability: Floats
    usual: Floats

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> "Spikes":
        return cls(*(np.zeros(shape, np.float32) for _ in cls._fields))


def weigh_spikes(counts: Floats, cadence: Cadence) -> Spikes:
    spikes = Spikes.none(counts.shape)
    rows, periods = _candidates(counts)
    ends = np.minimum(periods + BACKLOG_AGES - 1, counts.shape[1] - 1)
    padded = np.pad(counts, ((0, 0), (WINDOW - 1, 0)), constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, WINDOW, axis=1)
    for start in range(0, len(rows), SPIKES_AT_ONCE):
        row, period, end = (a[start : start + SPIKES_AT_ONCE] for a in (rows, periods, ends))
        inputs = network.network_inputs(windows[row, end], cadence, listed=False, elapsed=1.0)
        answer = network.forward(network.shipped_weights(), inputs)
        judged = (sigmoid(answer.backlog_logit), np.rint(np.expm1(answer.usual_mean).clip(0)))
        for grid, by_age in zip(spikes, judged, strict=True):
            grid[row, period] = by_age[np.arange(len(row)), end - period]
    spikes.probability[~(counts > spikes.usual)] = 0
    return spikes


def _candidates(counts: Floats) -> tuple[np.ndarray, np.ndarray]:
    filled = np.nan_to_num(counts)
    padded = np.pad(filled, ((0, 0), (1, 1)), mode="reflect" if counts.shape[1] > 1 else "edge")
    # A quick first look, since few periods are twice the lower of their neighbours.
    rows, periods = np.nonzero(filled > LEAST_RATIO * np.minimum(padded[:, :-2], padded[:, 2:]))
    around = np.pad(counts, ((0, 0), (3, 3)), constant_values=np.nan)
    level = nan_median(around[rows[:, None], periods[:, None] + np.array([0, 1, 2, 4, 5, 6])])
    size = filled[rows, periods]
    stands_out = (size > LEAST_RATIO * level) & (size - level >= LEAST_EXCESS)
    # A spike that a correction takes back was a mistyped total.
    nearby = (periods[:, None] + np.arange(-UNDONE_WITHIN, UNDONE_WITHIN + 1)).clip(
        0, len(filled.T) - 1
    )
    stands_out &= filled[rows[:, None], nearby].min(axis=1, initial=0) > (level - size) / 2
    return rows[stands_out], periods[stands_out]
