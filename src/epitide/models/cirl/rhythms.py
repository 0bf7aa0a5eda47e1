"""Two habits of daily reporting that are too rare for the network to learn, and easy to test for.

The counts are rewritten as an ordinary system would have reported them.
"""

from dataclasses import replace

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.core.positions import next_marked
from epitide.core.signal import Reason, Signal
from epitide.core.surveillance import Surveillance
from epitide.numerics.incidence import weekday_factors, window_sums
from epitide.numerics.weekdays import to_old_pattern
from epitide.repair.faults import filled_gaps

RECENT_DAYS = 56
# A day is a trickle if it has under this share of an average day, as most days of its week do.
TRICKLE_FACTOR, TRICKLE_DAYS = 0.3, 4


def in_usual_rhythm(data: Surveillance) -> Surveillance:
    if data.timeline.cadence is not Cadence.DAY or data.timeline.length < 21:
        return data
    if data.kind != "count" or "imported" in data.companions:
        return data
    factors = weekday_factors(data.values[:, -RECENT_DAYS:])
    signal = _batches_alone(data.signal, factors[:, -7:])
    # Otherwise a weekend with a weekday's counts reads as a surge, and a new weekend dip as a fall.
    values = signal.values * to_old_pattern(signal.values)
    return replace(data, signal=replace(signal, values=values))


def _batches_alone(signal: Signal, week: Floats) -> Signal:
    """A trickle between batches often has another source, so it says little of the trend."""
    rows = np.flatnonzero((week < TRICKLE_FACTOR).sum(axis=1) >= TRICKLE_DAYS)
    if not rows.size:
        return signal
    values, length = signal.values[rows], signal.values.shape[1]
    small = values <= 2 * TRICKLE_FACTOR * window_sums(np.nan_to_num(values), 6) / 7 + 3
    trickle = (weekday_factors(values) < TRICKLE_FACTOR) & small
    batches = np.zeros((len(rows), length + 1))
    closer = next_marked(~trickle & np.isfinite(values))
    np.add.at(batches, (np.arange(len(rows))[:, None], closer), np.nan_to_num(values))
    deferred = trickle & (closer < length)
    held = np.where(trickle | np.isnan(values), np.nan, batches[:, :length])
    spread = filled_gaps(Signal(signal.name, held, deferred=deferred), Cadence.DAY)

    evened = signal.values.copy()
    reasons = np.full(evened.shape, Reason.UNCHANGED) if signal.reasons is None else signal.reasons
    reasons = reasons.copy()
    evened[rows], reasons[rows] = spread.values, np.asarray(spread.reasons)
    return replace(signal, values=evened, reasons=reasons, reported=signal.as_reported)
