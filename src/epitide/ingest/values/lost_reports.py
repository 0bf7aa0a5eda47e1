"""A blank among reports that add up is a zero, as in a pivot table, unless many were due."""

import numpy as np

from epitide.core.arrays import Bools, Floats
from epitide.ingest.text.cells import groups
from epitide.ingest.values.rows import Rows

MANY, EARLIER_PERIODS = 8, 3


def lost_reports(rows: Rows, numbers: Floats, blank: Bools) -> Bools:
    """The blanks of a series whose periods just before all had many reports with that delay."""
    lost, release = np.zeros(len(blank), bool), rows.dated.release
    if release is None or not blank.any():
        return lost
    line = groups(rows.places.index, rows.timeline.positions(release) - rows.period)
    cell = line.astype(np.int64) * (rows.timeline.length + EARLIER_PERIODS) + rows.period
    earlier = cell[blank, None] - np.arange(1, EARLIER_PERIODS + 1)
    busy = np.isin(earlier, cell[numbers >= MANY])
    lost[blank] = busy.any(axis=1) & (busy | ~np.isin(earlier, cell[~blank])).all(axis=1)
    return lost
