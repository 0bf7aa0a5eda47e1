"""`epitide.nowcast`."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from epitide.api.inputs import InputKeywords, Inputs, Source, load, whole_number
from epitide.core.arrays import Floats
from epitide.core.errors import InputError
from epitide.core.nowcast import Nowcast
from epitide.core.repair_options import RepairOptions
from epitide.core.surveillance import Note, Surveillance
from epitide.core.threads import one_thread
from epitide.core.wording import counted
from epitide.numerics.series import right_aligned
from epitide.repair import repair
from epitide.repair.nowcast import completion
from epitide.repair.rulings import rulings_on

SHOWN_DAYS, FEWEST_SHOWN = 35, 4
LONGEST_WINDOW = 60


@one_thread()
def nowcast(
    source: Source,
    *,
    window: int = 1,
    settled_after: int | None = None,
    **options: Unpack[InputKeywords],
) -> Nowcast:
    """Estimate what the newest periods will count, once their late reports are in.

    Args:
        source: A path, a URL, a polars or pandas frame, or a `Surveillance`.
        window: Give sums of so many periods, each dated by its last.
        settled_after: Aim at the value as known so many days after its date, not the final one.
        options: Reading, signal and repair keywords, named as the flags are.
    """
    window = whole_number("window", window, most=LONGEST_WINDOW)
    if settled_after is not None:
        settled_after = whole_number("number of days for --settled-after", settled_after, least=0)
    inputs = load(source, options)
    _check(inputs, window, settled_after)
    timeline = inputs.raw.timeline
    shown = max(timeline.cadence.periods_in(SHOWN_DAYS), FEWEST_SHOWN)
    shown = min(shown, timeline.length - window + 1)
    if settled_after is None:
        data = inputs.repaired()
        draws = _sums(_recent(data.values, data.signal.draws, shown + window - 1), window)
        notes = () if data.signal.draws is not None else (_nothing_to_come(data),)
    else:
        data, notes = repair(inputs.raw, RepairOptions(repair=False, nowcast=False)), ()
        draws = _as_known_after(inputs, settled_after, window, shown)
    return Nowcast(
        data=data,
        draws=draws,
        reported=right_aligned(_sums(data.signal.as_reported, window), timeline.length),
        window=window,
        settled_after=settled_after,
        notes=notes,
    )


def _check(inputs: Inputs, window: int, settled_after: int | None) -> None:
    data, timeline = inputs.raw, inputs.raw.timeline
    if not inputs.repair_options.nowcast:
        raise InputError("--no-nowcast leaves this command nothing to do. Leave it out.")
    if window > timeline.length:
        raise InputError(
            f"{data.source} has {counted(timeline.length, timeline.unit)}, too few for sums of "
            f"{window}. Give a smaller --window."
        )
    if window > 1 and (data.kind in ("percent", "proportion") or data.signal.stock):
        raise InputError(
            f"{data.signal.name!r} is a {'level' if data.signal.stock else data.kind}, so its "
            f"{timeline.unit}s do not add up. Leave out --window."
        )
    if settled_after is not None and data.signal.releases is None:
        raise InputError(
            f"{data.source} does not show when its values became known, which --settled-after "
            "needs. Pass --version-column or --report-date, or leave it out."
        )
    if settled_after is not None and inputs.repair_options.backlog:
        raise InputError("--settled-after aims at values as reported. Leave out --backlog.")


def _as_known_after(inputs: Inputs, days: int, window: int, shown: int) -> Floats:
    """Each sum as the file will give it so many days after its last period, with no repairs."""
    signals = {name: repair(other) for name, other in inputs.raw.signals.items()}
    data = replace(inputs.raw, signals=signals)
    signal, timeline, width = data.signal.unrepaired(), data.timeline, shown + window - 1
    assert signal.releases is not None
    found, keep = completion(data, signal), rulings_on(data, inputs.repair_options).keep
    total = np.zeros(1, np.float32)
    for back in range(window):
        # A sum's earlier periods have had longer to settle by then.
        draws = found and found.values(days + back * timeline.cadence.days, width)
        values = np.where(
            keep[:, -width:], signal.values[:, -width:], _recent(signal.values, draws, width)
        )
        total = total + values[..., window - 1 - back : width - back].astype(np.float32)
    for position, period in enumerate(range(timeline.length - shown, timeline.length)):
        if (day := timeline.day_at(period) + days) < signal.releases.days[-1]:
            summed = signal.of_periods(period + 1 - window, period + 1)
            assert summed.releases is not None
            then = summed.releases.until(day).latest(summed.values.shape)
            total[..., position] -= (summed.values - then).sum(axis=1)
    return total


def _recent(values: Floats, draws: Floats | None, width: int) -> Floats:
    """`[draw, location, period]` for the newest `width` periods, in doubt or not."""
    recent = np.repeat(values[None, :, -width:], 1 if draws is None else len(draws), axis=0)
    if draws is not None:
        recent[..., -draws.shape[2] :] = draws[..., -width:]
    return recent


def _sums(values: Floats, window: int) -> Floats:
    return np.lib.stride_tricks.sliding_window_view(values, window, axis=-1).sum(axis=-1)


def _nothing_to_come(data: Surveillance) -> Note:
    text = "Nothing in the data shows reports still to come, so the values are given as they are."
    if data.signal.releases is None:
        text += " If you have earlier releases, pass them with --version-column."
    return Note("assumed", text)
