"""Draws of the newest periods' final values, and the one series that stands for them."""

from dataclasses import replace

import numpy as np

from epitide.core.arrays import Bools, Floats
from epitide.core.cadence import Cadence
from epitide.core.positions import next_marked
from epitide.core.signal import CEILINGS, Reason, Signal
from epitide.numerics.scales import pseudo_count_scale
from epitide.repair.stories.backlogs import Spikes
from epitide.repair.stories.late import happens
from epitide.repair.stories.network import BACKLOG_AGES, SEEN
from epitide.repair.stories.to_come import in_place_of_unknown

# A period counts as settled while its draws stay this close to it, on the log scale.
SETTLED_CHANGE, SETTLED_SD = 0.02, 0.04
TRIMMED_SHARE = 0.25
# Less likely than this, a backlog would not show in a 95% range.
NEGLIGIBLE = 0.03


def widened(draws: Floats, values: Floats, width: int) -> Floats:
    """`draws` over at least `width` periods; the earlier ones repeat `values`."""
    earlier = values[:, -width : values.shape[1] - draws.shape[2]]
    return np.concatenate(
        [np.broadcast_to(earlier, (len(draws), *earlier.shape)), draws], axis=2, dtype="f"
    )


def with_both_readings(
    rng: np.random.Generator,
    signal: Signal,
    spikes: Spikes,
    moved: Floats,
    cadence: Cadence,
    count: int,
) -> tuple[Signal, Spikes]:
    """Each recent spike as a backlog in some draws, and as real in the rest.

    The spikes come back with the count that each series' own trend expects in their place.
    """
    length = signal.values.shape[1]
    first = max(length - BACKLOG_AGES, 0)
    rows, periods = np.nonzero(spikes.probability[:, first:] > NEGLIGIBLE)
    if not rows.size:
        return signal, spikes
    cells = rows, first + periods
    reported = signal.as_reported[cells]
    restored = reported / np.maximum(reported - moved[cells], 1)
    # A report that closed a gap was spread over it, so its whole span changes with it.
    waiting = (signal.reasons == Reason.REPORTED_LATER) & ~(signal.as_reported > 0)
    spans = next_marked(~waiting[rows]) == cells[1][:, None]
    width = length - int(spans.argmax(axis=1).min())
    without = np.where(spans, np.nan, signal.values[rows])[:, -max(SEEN[cadence], width) :]
    usual = in_place_of_unknown(rng, without, cadence, count, width)
    is_backlog = happens(rng, spikes.probability[cells], count)
    start = np.empty((count, len(waiting), 0)) if signal.draws is None else signal.draws
    draws, expected = widened(start, signal.values, width), spikes.usual.copy()
    for spike, (row, period) in enumerate(zip(*cells, strict=True)):
        span = np.flatnonzero(spans[spike]) - length
        real = np.rint(draws[:, row, span] * restored[spike])
        instead = np.minimum(usual[:, spike, span], real)
        draws[:, row, span] = np.where(is_backlog[:, spike, None], instead, real)
        expected[row, period] = np.rint(np.median(instead.sum(axis=1)))
    log_sd = np.zeros(signal.values.shape) if signal.log_sd is None else signal.log_sd.copy()
    log_sd[rows, -draws.shape[2] :] = _log_sd(draws[:, rows], signal.values[rows], True)
    return replace(signal, draws=draws, log_sd=log_sd), spikes._replace(usual=expected)


def completed(signal: Signal, draws: Floats, keep: Bools, cycle: int) -> Signal:
    """The signal with the middle of `draws` in place of the periods that they leave open."""
    counts, width = signal.kind == "count", draws.shape[2]
    so_far = signal.values[:, -width:]
    draws = np.where(keep[:, -width:], so_far, np.minimum(draws, CEILINGS[signal.kind]))
    draws = draws.astype(np.float32)
    middle, log_sd = _middle(draws, counts, cycle), _log_sd(draws, signal.values, counts)
    as_they_are = ((draws == so_far) | np.isnan(so_far)).all(axis=2).mean(axis=0) >= 0.5
    middle[as_they_are] = so_far[as_they_are]
    moved = np.abs(middle - np.nan_to_num(so_far)) > SETTLED_CHANGE * np.nan_to_num(so_far)
    is_open = np.isfinite(middle) & (moved | (log_sd > SETTLED_SD))
    if not is_open.any():
        return (
            replace(signal, draws=draws)
            if (draws != draws[0])[:, np.isfinite(so_far)].any()
            else signal
        )
    is_open, middle, log_sd = (
        np.pad(cells, ((0, 0), (signal.values.shape[1] - width, 0)))
        for cells in (is_open, middle, log_sd)
    )
    values = np.where(is_open, middle, signal.values)
    changed = is_open & (values != signal.values)
    # A few draws that differ are doubt enough to carry, but not to call a period incomplete.
    short = changed & np.pad(moved, ((0, 0), (values.shape[1] - width, 0)))
    short = np.logical_or.accumulate(short, axis=1) & is_open
    return replace(
        signal,
        values=values,
        reasons=np.where(changed, Reason.NOWCAST, np.asarray(signal.reasons)),
        log_sd=np.where(is_open, log_sd, 0),
        incomplete=short if signal.incomplete is None else short | signal.incomplete,
        draws=draws,
    )


def _middle(draws: Floats, counts: bool, cycle: int) -> Floats:
    """The mean of the draws whose week is middling. Medians of small counts add up short."""
    cut, middle = int(TRIMMED_SHARE * len(draws)), np.empty(draws.shape[1:])
    for stop in range(draws.shape[2], 0, -cycle):
        week = draws[..., max(stop - cycle, 0) : stop]
        order = np.argsort(np.nansum(week, axis=2), axis=0)[cut : len(draws) - cut, :, None]
        middle[:, max(stop - cycle, 0) : stop] = np.take_along_axis(week, order, 0).mean(0, float)
    if not counts:
        return middle
    # Only what is not whole already is rounded, and so that the sum holds.
    whole = np.floor(middle)
    parts = np.diff(np.rint(np.nancumsum(middle - whole, axis=1)), axis=1, prepend=0)
    return np.where((draws == draws[0]).all(axis=0), draws[0], whole + parts)


def _log_sd(draws: Floats, values: Floats, counts: bool) -> Floats:
    scale = pseudo_count_scale(values, counts)[:, None]
    return np.nan_to_num(np.log1p(draws * scale).std(axis=0))
