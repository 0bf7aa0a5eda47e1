"""Counts cleared of weekday effects and false zeros, and the infectiousness that they imply.

Both the pre-trained network and the per-series fit start from here.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from epitide.core.arrays import Bools, Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.positions import last_marked
from epitide.core.signal import Reason
from epitide.core.surveillance import Surveillance
from epitide.models.shared.renewal_inputs import (
    kernels_of,
    local_and_total_counts,
    required_generation,
)
from epitide.numerics.incidence import bridge_gaps, weekday_factors, window_sums
from epitide.numerics.renewal import infectiousness
from epitide.numerics.weekdays import LOWEST_WEEKDAY_FACTOR

# Zeros are judged under a negative binomial of this size.
ZERO_DISPERSION = 8.0


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays are `[location, period]`, and hold no NaN.

    Attributes:
        inside: From the location's first value to its last report, and any periods asked for after.
        counts: Local cases as given; 0 where not `known`.
        p_false_zero: The chance that a zero is false, judged from its neighbours.
        weekday: Reporting factors.
        cleared: All cases over `weekday`, with gaps and false zeros filled in.
        seen_infectiousness: From `cleared`.
        unseen: The share of the generation interval that reaches back before the data.
        infectiousness: `seen_infectiousness`, plus a guess for that share.
        evened: Repair spread a late report over this period.
        log_sd: How uncertain the nowcast is.
    """

    inside: Bools
    known: Bools
    counts: Floats
    imported: Floats
    p_false_zero: Floats
    weekday: Floats
    cleared: Floats
    seen_infectiousness: Floats
    unseen: Floats
    infectiousness: Floats
    evened: Bools
    log_sd: Floats
    kernels: Floats
    cadence: Cadence

    @cached_property
    def weight(self) -> Floats:
        """How far each count is believed."""
        return self.known * (1 - self.p_false_zero)

    def of_locations(self, rows: Bools) -> "Evidence":
        arrays = (field.name for field in fields(self) if field.name != "cadence")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    def infectiousness_of(self, cases: Floats) -> Floats:
        return infectiousness(cases, self.kernels, self.cadence.days)


def gather_evidence(
    data: Surveillance, ahead: Ints | int = 0, *, false_zeros: bool = True, weekdays: bool = True
) -> Evidence:
    """`ahead` adds so many periods without a report after each location's last."""
    signal, cadence = data.signal, data.timeline.cadence
    ahead = np.reshape(ahead, (-1, 1))

    def extended(cells: Floats | Ints | None) -> Floats:
        whole = np.full((len(data.locations), data.timeline.length + ahead.max()), np.nan)
        if cells is not None:
            whole[:, : cells.shape[1]] = cells
        return whole

    kernels = kernels_of(required_generation(data))
    local, total = map(extended, local_and_total_counts(data))
    known = np.isfinite(local)
    begun = np.logical_or.accumulate(known, axis=1)
    last_report = last_marked(known | np.isfinite(extended(signal.as_reported)))[:, -1:]
    counts, imported = np.where(known, local, 0), np.where(known, total - local, 0)

    p_false_zero, neighbours = _false_zeros(counts, known & false_zeros)
    believed = np.where(known & (p_false_zero < 0.5), counts + p_false_zero * neighbours, np.nan)
    weekday = np.ones_like(counts)
    if weekdays and cadence is Cadence.DAY:
        weekday = np.maximum(weekday_factors(believed), LOWEST_WEEKDAY_FACTOR)
    cleared = bridge_gaps(believed / weekday) + imported

    seen = infectiousness(cleared, kernels, cadence.days)
    age = np.cumsum(begun, axis=1) - 1
    age_days = np.clip(age * cadence.days + cadence.days // 2, 0, kernels.shape[1])
    beyond = np.cumsum(np.pad(kernels, ((0, 0), (0, 1)))[:, ::-1], axis=1)[:, ::-1]
    unseen = np.take_along_axis(beyond, age_days, axis=1)
    opening = begun & (age < cadence.periods_in(3))
    first_level = (cleared * opening).sum(axis=1) / np.maximum(opening.sum(axis=1), 1)
    return Evidence(
        inside=begun & (np.arange(counts.shape[1]) <= last_report + ahead),
        known=known,
        counts=counts,
        imported=imported,
        p_false_zero=p_false_zero,
        weekday=weekday,
        cleared=cleared,
        seen_infectiousness=seen,
        unseen=unseen,
        infectiousness=seen + begun * unseen * first_level[:, None],
        evened=extended(signal.reasons) == Reason.REPORTED_LATER,
        log_sd=np.fmax(extended(signal.log_sd), 0),
        kernels=kernels,
        cadence=cadence,
    )


def _false_zeros(counts: Floats, known: Bools) -> tuple[Floats, Floats]:
    """Their chance, by a few EM steps of a zero-inflated count model, and the neighbours' mean."""
    p_false, neighbours = np.zeros(counts.shape), np.zeros(counts.shape)
    zero = known & (counts == 0) & np.logical_or.accumulate(counts > 0, axis=1)
    rows = np.flatnonzero(zero.any(axis=1))
    counts, known, zero = counts[rows], known[rows], zero[rows]

    def around(values: Floats) -> Floats:
        return np.maximum(window_sums(values, 1, 1) + window_sums(values, 4, 4) - 2 * values, 0)

    cases, periods = around(counts), window_sums(known, 40, 40) + 2
    failure_rate = np.full(counts.shape, 0.15)
    for _ in range(3):
        neighbours[rows] = level = cases / (around(known * (1 - p_false[rows])) + 0.1)
        true_zero = (1 + level / ZERO_DISPERSION) ** -ZERO_DISPERSION
        p_false[rows] = (
            zero * (level > 0) * failure_rate / (failure_rate + (1 - failure_rate) * true_zero)
        )
        failure_rate = (window_sums(p_false[rows], 40, 40) + 0.02) / periods
    return p_false, neighbours
