"""The curves of a line list's places and groups, with their small counts hidden."""

from dataclasses import replace

import numpy as np

from epitide.core.arrays import Bools, Floats
from epitide.core.line_list_tables import ShownCurves
from epitide.core.surveillance import Surveillance
from epitide.numerics.series import right_aligned
from epitide.outbreak.suppression import hidden_cells


def shown_curves(data: Surveillance, smallest: int) -> ShownCurves:
    """Whole weeks, counted back from the newest day, are the cells of one table by series.

    A week in which any series has a small day is shown as its mean in all of them, or a total
    less the other parts would give that day back.
    """
    signal, length, cycle = data.signal, data.timeline.length, data.timeline.cadence.cycle

    def by_week(cells: Floats) -> Floats:
        return right_aligned(cells, -(-length // cycle) * cycle).reshape(len(cells), -1, cycle)

    def by_period(weeks: np.ndarray) -> np.ndarray:
        return np.repeat(weeks, cycle, axis=-1)[..., -length:]

    days = by_week(signal.as_reported)
    hidden = by_period(_hidden_weeks(data, np.nansum(days, axis=2), smallest))
    has_small_day = np.count_nonzero((days > 0) & (days < smallest), axis=(0, 2)) > 0
    averaged = by_period(has_small_day) & ~hidden & (cycle > 1)

    def shown(cells: Floats) -> Floats:
        weeks = by_week(cells)
        means = by_period(np.nansum(weeks, axis=2) / np.isfinite(weeks).sum(axis=2).clip(1))
        return np.where(hidden | np.isnan(cells), np.nan, np.where(averaged, means, cells))

    values, draws = shown(signal.values), signal.draws
    if draws is not None:
        newest = (..., slice(-draws.shape[2], None))
        draws = np.where((hidden | averaged)[newest], values[newest], draws)
    reasons = None if signal.reasons is None else np.where(hidden, 0, signal.reasons)
    safe = replace(
        signal, values=values, reported=shown(signal.as_reported), draws=draws, reasons=reasons
    )
    return ShownCurves(replace(data, signal=safe), hidden, hidden | averaged)


def _hidden_weeks(data: Surveillance, counts: Floats, smallest: int) -> Bools:
    hidden = counts < smallest
    is_part = np.array([label not in data.totals for label in data.locations])
    parts = counts[is_part].astype(int)
    hidden[is_part] = hidden_cells(parts, smallest, np.zeros(parts.shape, bool))
    row_of = {label: row for row, label in enumerate(data.locations)}
    for total, members in data.parts.items():
        rows = [row_of[label] for label in members]
        rest = (counts[rows] * hidden[rows]).sum(axis=0)
        hidden[row_of[total]] |= (rest > 0) & (rest < smallest)
    return hidden
