"""What the reader concluded from the whole file, concluded again from a snapshot of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.positions import next_marked
from epitide.core.signal import Signal
from epitide.core.surveillance import Surveillance
from epitide.ingest.places.totals import Hierarchy
from epitide.ingest.values.gaps import Omission
from epitide.ingest.values.running_totals import WrittenTotals


@dataclass(frozen=True, eq=False)
class Revisit:
    """A `Surveillance.revisit`. It goes by labels and days, and so suits any part of the data.

    Attributes:
        hindsight: When the file left its zeros out; or running totals that may restart.
        counts_reports: Every zero stands for no row, as in a line list.
        populations: For each series whose population changes: the days, and the people from each.
    """

    hierarchy: Hierarchy = field(default_factory=Hierarchy)
    hindsight: Omission | WrittenTotals | None = None
    counts_reports: bool = False
    populations: Mapping[str, tuple[Ints, Floats]] = field(default_factory=dict)

    def __call__(self, data: Surveillance) -> Surveillance:
        if isinstance(self.hindsight, WrittenTotals):
            data = self.hindsight.differenced(data)
        omission = self.hindsight if isinstance(self.hindsight, Omission) else None
        values, days = data.values, data.timeline.days
        has_row = ~np.isnan(values)
        if self.counts_reports:
            values = np.where((has_row & (values != 0)).any(axis=1)[:, None], values, np.nan)
        elif omission and days[-1] < omission.until:
            has_row &= values != 0
            written = np.where(has_row, values, np.nan)
            is_shown = omission.zeros(written, days) & (days[-1] >= omission.since)
            values = np.where(has_row | is_shown, values, np.nan)
        companions = {role: _closed(signal) for role, signal in data.companions.items()}
        data = replace(
            data,
            signal=_closed(replace(data.signal, values=values)),
            companions=companions,
            population=self._population(data),
        )
        if data.signal.releases is None and has_row.any() and not has_row[:, -1].any():
            data = data.of_periods(0, int(np.flatnonzero(has_row.any(axis=0))[-1]) + 1)
        return self.hierarchy.judged(data)

    def _population(self, data: Surveillance) -> Floats | None:
        if data.population is None or not self.populations:
            return data.population
        people = data.population.copy()
        for row, label in enumerate(data.locations):
            if label in self.populations:
                days, sizes = self.populations[label]
                people[row] = sizes[
                    max(np.searchsorted(days, data.timeline.last_day, "right") - 1, 0)
                ]
        return people


def _closed(signal: Signal) -> Signal:
    """A day's cases cannot be inside a report that has not come."""
    if signal.deferred is None:
        return signal
    is_followed = next_marked(~np.isnan(signal.values)) < signal.values.shape[1]
    return replace(signal, deferred=signal.deferred & is_followed)
