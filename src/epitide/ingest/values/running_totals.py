"""Telling running totals from new counts, and turning them into new counts."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from epitide.core.arrays import Bools, Floats, Ints
from epitide.core.positions import previous_marked
from epitide.core.surveillance import Surveillance
from epitide.core.timeline import Timeline
from epitide.ingest.time.weeks import week_years

Verdict = Literal["totals", "new", "unclear", "too short", "mixed"]

# Noise makes new counts fall in a third to a half of their steps; corrections are far rarer.
RARE_FALLS = 0.05
COMMON_FALLS = 0.2
FEWEST_RISES = 4
MANY_STEPS = 10
SIZEABLE_TOTAL = 10
JUDGED_SERIES = 150


@dataclass(frozen=True, eq=False)
class NewEvents:
    """`placeholders` counts the zeros that stood for no report."""

    values: Floats
    deferred: Bools
    opening_total: Floats
    placeholders: int


@dataclass(frozen=True, eq=False)
class WrittenTotals:
    """Totals as the file gives them, kept because later rows helped to say where they restart."""

    labels: tuple[str, ...]
    timeline: Timeline
    totals: Floats

    def differenced(self, snapshot: Surveillance) -> Surveillance:
        """The snapshot with the new events that its own totals show."""
        row_of = {label: row for row, label in enumerate(self.labels)}
        if not row_of.keys() >= set(snapshot.locations):
            return snapshot
        start = int(self.timeline.positions(snapshot.timeline.first_day))
        timeline = self.timeline.window(0, start + snapshot.timeline.length)
        totals = self.totals[:, : timeline.length]
        new = new_events(totals, find_restarts(totals, timeline), timeline)
        rows = [row_of[label] for label in snapshot.locations]
        signal = replace(
            snapshot.signal,
            values=new.values[rows, start:],
            deferred=new.deferred[rows, start:],
            opening_total=new.opening_total[rows],
        )
        return replace(snapshot, signal=signal)


def previous_values(values: Floats, out: Floats | None = None) -> Floats:
    """Each cell's nearest known value before it."""
    before = np.empty(values.shape) if out is None else out
    before[:, :1], before[:, 1:] = np.nan, values[:, :-1]
    if (has_gaps := np.isnan(values).any(axis=1)).any():
        part = values[has_gaps]
        positions = previous_marked(~np.isnan(part))
        before[has_gaps] = np.where(positions >= 0, np.take_along_axis(part, positions, 1), np.nan)
    return before


def next_values(values: Floats) -> Floats:
    return previous_values(values[:, ::-1])[:, ::-1]


def _sampled(values: Floats) -> Floats:
    """A hundred series or two tell a file's format as well as thousands do."""
    return values[:: max(len(values) // JUDGED_SERIES, 1)]


def may_restart(totals: Floats) -> bool:
    """Whether most series ever fall by half at once, as they would at a restart."""
    totals = _sampled(totals)
    before = previous_values(totals)
    is_seen = (before > 0) & ~np.isnan(totals)
    falls = (is_seen & (totals < 0.5 * before)).sum(axis=0)
    return bool((2 * falls > is_seen.sum(axis=0)).any())


def find_restarts(totals: Floats, timeline: Timeline) -> Ints:
    """The periods at which the count begins again from nothing, as at each New Year."""
    totals = _sampled(totals)
    before = previous_values(totals)
    is_seen = (before > 0) & ~np.isnan(totals)
    has_fallen = is_seen & (totals < 0.5 * before)
    if timeline.dated and has_fallen.any():
        years = _years(timeline)
        crosses = is_seen & (years[previous_marked(~np.isnan(totals))] != years)
        if crosses.any() and has_fallen[crosses].mean() >= 0.7:
            return np.flatnonzero(np.diff(years)) + 1
    # Seasons restart at other times, but in nearly every series at once, and for good.
    is_sizeable = is_seen & (before >= SIZEABLE_TOTAL)
    falls = is_sizeable & (totals < 0.2 * before)
    if falls.any():
        later_top = np.fmax.accumulate(totals[:, ::-1], axis=1)[:, ::-1]
        falls &= ~(next_values(totals) >= 0.5 * before) & (later_top > 0)
    needed = np.maximum(0.8 * is_sizeable.sum(axis=0), is_sizeable.any(axis=1).sum() / 2)
    found = np.flatnonzero(falls.any(axis=0) & (falls.sum(axis=0) >= needed))
    is_yearly = (np.diff(timeline.days[found]) > 300).all()
    return found if is_yearly else found[:0]


def _years(timeline: Timeline) -> Ints:
    return week_years(timeline.days, timeline.cadence)


def _steps(values: Floats, timeline: Timeline) -> Floats:
    """The change since each positive value, except across a restart; NaN elsewhere."""
    before = previous_values(values)
    era = np.searchsorted(find_restarts(values, timeline), np.arange(timeline.length), "right")
    continues = era == era[previous_marked(~np.isnan(values))]
    return np.where(continues & (before > 0), values - before, np.nan)


def often_falls(values: Floats, timeline: Timeline) -> bool:
    """Whether the values contradict a name or a user that calls them running totals."""
    steps = _steps(_sampled(values), timeline)
    return bool((steps < 0).sum() >= max(MANY_STEPS / 2, 0.4 * (steps > 0).sum()))


def climbs_for(values: Floats, timeline: Timeline) -> int:
    """The most rises in any series, where there is hardly a fall in all of them."""
    steps = _steps(_sampled(values), timeline)
    rises = (steps > 0).sum(axis=1)
    return int(rises.max()) if (steps < 0).sum() <= RARE_FALLS * rises.sum() else 0


def judge(values: Floats, timeline: Timeline) -> Verdict:
    """What the values alone say."""
    values = _sampled(values)
    steps = _steps(values, timeline)
    counted = (~np.isnan(steps)).sum(axis=1)
    falls, rises = (steps < 0).sum(axis=1), (steps > 0).sum(axis=1)
    # Among many series of new counts, one may well rise for a few weeks on end.
    long_enough = MANY_STEPS * (2 if len(values) <= 3 else 5)
    climbs = (rises >= long_enough) & (falls <= RARE_FALLS * counted)
    wavers = (falls >= MANY_STEPS) & (falls >= 1.5 * COMMON_FALLS * counted)
    if min(climbs.mean(), wavers.mean()) >= 0.1:
        return "mixed"
    share = falls.sum() / max(counted.sum(), 1)
    # A fall to zero is a source that stopped, or a placeholder, and says nothing.
    lost, gained = -steps[(steps < 0) & (values > 0)].sum(), steps[steps > 0].sum()
    if share > COMMON_FALLS or lost > (0.1 if share > RARE_FALLS else 0.5) * gained:
        return "new"
    has_plateaus = ((steps == 0) & (values >= SIZEABLE_TOTAL)).sum() >= max(2, 0.02 * rises.sum())
    if rises.sum() < FEWEST_RISES:
        creeps = has_plateaus and not falls.any() and ((steps > 0) & (steps < 0.3 * values)).any()
        return "unclear" if creeps else "too short"
    if _is_a_smooth_climb(steps[rises.argmax()]):
        return "unclear"
    if share <= RARE_FALLS and (has_plateaus or _rises_too_steadily(values, steps)):
        return "totals"
    return "unclear"


def _is_a_smooth_climb(steps: Floats) -> bool:
    """A model's curve before its peak: too even for differences of real totals, and still steep."""
    steps = steps[~np.isnan(steps)]
    sizeable = steps[steps >= 5]
    if len(sizeable) < 4 or steps.max() < 2 * SIZEABLE_TOTAL:
        return False
    # Counting noise alone would make the second differences about twice the square root.
    is_even = np.median(np.abs(np.diff(sizeable, 2)) / np.sqrt(sizeable[1:-1])) < 0.6
    return bool(is_even and steps[-1] >= max(0.25 * steps.max(), 3 * steps[0]))


def _rises_too_steadily(values: Floats, steps: Floats) -> bool:
    """New counts keep rising only while they grow fast enough to outrun their noise."""
    is_rise = steps > 0
    level = values[is_rise]
    if (steps[is_rise] < np.sqrt(2 * np.abs(level) + (0.1 * level) ** 2)).sum() < MANY_STEPS:
        return False
    # Smooth exponential growth, as in a model's output, is the same curve either way.
    longest = values[is_rise.sum(axis=1).argmax()]
    periods = np.flatnonzero(longest > 0)
    logs = np.log(longest[periods])
    if len(periods) > 12 * MANY_STEPS or np.ptp(logs) < np.log(2):
        return True
    return bool(np.corrcoef(periods, logs)[0, 1] < 0.99)


def _from_first(marked: Bools) -> Bools:
    """The cells from each series' first marked one on."""
    first = np.where(marked.any(axis=1), marked.argmax(axis=1), marked.shape[1])
    return np.arange(marked.shape[1]) >= first[:, None]


def new_events(totals: Floats, restarts: Ints, timeline: Timeline) -> NewEvents:
    """Differences. The first total is a stock carried in, unless counting starts with it."""
    opens_year = False
    if len(restarts) and timeline.dated:
        is_new_year = np.diff(_years(timeline.window(-1, timeline.length))) > 0
        opens_year = is_new_year[0] and is_new_year[restarts[0]]
    new, deferred, placeholders = np.empty(totals.shape), [], 0
    eras = zip(np.split(totals, restarts, axis=1), np.split(new, restarts, axis=1), strict=True)
    has_reported = np.zeros(len(totals), bool)
    for number, (era, out) in enumerate(eras):
        is_placeholder = (era == 0) & _from_first(era >= SIZEABLE_TOTAL)
        placeholders += int(np.count_nonzero(is_placeholder))
        era = np.where(is_placeholder, np.nan, era) if is_placeholder.any() else era
        known, before = ~np.isnan(era), previous_values(era, out)
        if number or opens_year:
            # A series that joins during a year brings that year's stock with it.
            before[np.isnan(before) & (has_reported | known[:, 0])[:, None]] = 0
        has_reported |= known.any(axis=1)
        is_followed = _from_first(known[:, ::-1])[:, ::-1]
        deferred.append(~known & ~np.isnan(before) & is_followed)
        np.subtract(era, before, out=out)
    first = np.arange(len(totals)), (~np.isnan(totals)).argmax(axis=1)
    opening = np.where(np.isnan(new[first]), totals[first], 0)
    return NewEvents(new, np.hstack(deferred), opening, placeholders)
