"""One column of located rows as a `Signal`: new events per period, with its releases."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.errors import InputError
from epitide.core.releases import Releases
from epitide.core.signal import Kind, Signal
from epitide.core.wording import counted
from epitide.ingest.text import topics
from epitide.ingest.text.cells import Column, first_rows, groups
from epitide.ingest.text.vocabulary import DASHES, Meaning, meaning
from epitide.ingest.time import versions
from epitide.ingest.values import running_totals
from epitide.ingest.values.gaps import Omission, reported_later
from epitide.ingest.values.lost_reports import lost_reports
from epitide.ingest.values.rows import Rows
from epitide.ingest.values.running_totals import WrittenTotals
from epitide.ingest.wording import Notes, quoted

SENTINELS = (-99, -999, -9999, -99999, -999999)
LONG_CLIMB = 10


class UndecidedError(InputError):
    """The values could be running totals or new counts."""


def read_signal(
    rows: Rows,
    column: Column,
    kind: Kind,
    notes: Notes,
    *,
    cumulative: bool | None,
    stock: bool = False,
    in_doubt: Callable[[Floats], bool] | None = None,
    is_cut: bool = False,
) -> tuple[Signal, Omission | WrittenTotals | None]:
    """Running totals are differenced, and gaps are told apart.

    The second result is what a snapshot needs in order to be judged without the later rows.

    Args:
        cumulative: The user's word on whether the values are running totals.
        stock: Unless they prove running totals, the values are a level.
        in_doubt: Whether to take them for running totals if nothing else tells.
        is_cut: Later rows were left out, and could tell.
    """
    numbers, release = _numbers(rows, column, notes), rows.dated.release
    if release is not None and rows.dated.are_reports:
        if cumulative:
            raise InputError("Reports that add up are not running totals. Leave out --cumulative.")
        lost = lost_reports(rows, numbers, ~column.filled)
        if lost.any():
            notes.warning(
                f"Read as unknown: {counted(int(lost.sum()), 'blank')} in {column.title} where "
                "many reports were due, and so the totals that they belong to."
            )
        reports = (release, rows.places.index, rows.period, numbers, lost)
        releases = versions.accumulated(rows.shape[0], rows.timeline, *reports)
        return Signal(column.name, releases.latest(rows.shape), kind, releases=releases), None
    releases = _releases(rows, numbers)
    written = releases.latest(rows.shape) if releases else rows.grid(numbers, kind)
    if np.isnan(written).all():
        raise InputError(
            f"{rows.table.name}: there are no numbers in {column.title}. Pass another --value."
        )
    if cumulative:
        _refuse_new_counts(rows, column, written)
    elif cumulative is None and kind in ("count", "rate"):
        in_doubt = (lambda _: False) if stock else in_doubt
        cumulative = _infer_cumulative(rows, column, written, kind, notes, in_doubt, is_cut)
    if cumulative:
        is_open = releases is None and running_totals.may_restart(written)
        kept = WrittenTotals(rows.places.labels, rows.timeline, written) if is_open else None
        return _differenced(rows, column, kind, numbers, written, notes), kept
    signal = Signal(column.name, written, kind, releases=releases)
    if kind != "count" or stock:
        return signal, None
    filled, omission = _with_omitted_zeros(rows, column, numbers, signal)
    if zeros := int(np.isnan(written).sum() - np.isnan(filled.values).sum()):
        notes.assumed(
            f"The file writes no zero in {column.title}, so gaps beside small counts are read "
            f"as zero: {counted(zeros, rows.timeline.unit)}."
        )
    return replace(filled, deferred=reported_later(rows, filled.values, notes)), omission


def _releases(
    rows: Rows, numbers: Floats, convert: Callable[[Floats], Floats] | None = None
) -> Releases | None:
    day, series, period = rows.dated.release, rows.places.index, rows.period
    if day is None:
        return None
    if rows.added_over:
        # A release may restate one part alone, so each is followed apart.
        part = groups(series, *(rows.table.column(name).index for name in rows.added_over))
        whole = series[first_rows(part)]
        numbers = np.where(np.isnan(numbers), versions.WITHHELD, numbers)
        parts = _restated((len(whole), rows.shape[1]), day, part, period, numbers)
        sums = versions.added(parts, whole[parts.location], parts.period)
        day, series, period, numbers = sums.day, sums.location, sums.period, sums.value
    return _restated(rows.shape, day, series, period, numbers, convert)


def _restated(
    shape: tuple[int, int],
    day: Ints,
    series: Ints,
    period: Ints,
    numbers: Floats,
    convert: Callable[[Floats], Floats] | None = None,
) -> Releases:
    first = first_rows(cell := groups(day, series, period))
    sums = np.bincount(cell, numbers).astype(float)
    return versions.restated(shape, day[first], series[first], period[first], sums, convert)


def _numbers(rows: Rows, column: Column, notes: Notes) -> Floats:
    table, name = rows.table, column.title
    numbers = rows.numbers if column is rows.value else table.numbers(column.name)
    is_unknown, is_negative = np.isnan(numbers), numbers < 0
    if is_unknown.any() and (suppressed := int((is_unknown & column.filled).sum())):
        notes.warning(f"Read as unknown: {counted(suppressed, 'value')} in {name} such as <5.")
    negatives = np.unique(numbers[is_negative])
    # Corrections would not all be -1 beside sizeable counts.
    is_common = np.count_nonzero(is_negative) >= max(3, 0.02 * len(numbers))
    is_habit = is_common and np.nanmedian(numbers) >= 5
    if len(negatives) == 1 and negatives[0] in SENTINELS + (-1, -9) * bool(is_habit):
        notes.assumed(f"{negatives[0]:.0f} in {name} is read as unknown.")
        numbers = np.where(is_negative, np.nan, numbers)
    for other in table.fields:
        is_denominator = other.meaning.is_only("denominator", "total", "count")
        if is_denominator and other is not column and other.level_numbers.any():
            is_empty = (other.pool.with_point[other.codes] == 0) & (numbers == 0)
            if is_empty.any():
                notes.assumed(
                    f"Read as unknown: {counted(int(is_empty.sum()), 'zero')} in {name} where "
                    f"{quoted(other.name)} is zero too."
                )
                numbers = np.where(is_empty, np.nan, numbers)
    return numbers


def _with_omitted_zeros(
    rows: Rows, column: Column, numbers: Floats, signal: Signal
) -> tuple[Signal, Omission | None]:
    written, days = signal.values, rows.timeline.days
    if signal.releases is not None:
        first = signal.releases.value[signal.releases.day == signal.releases.days[0]]
        if (first == 0).any() or not (numbers == 1).any():
            return signal, None

        def filled(release: Floats) -> Floats:
            found = Omission.shown_by(release, days[: release.shape[1]])
            return (
                np.where(found.zeros(release, days[: release.shape[1]]), 0, release)
                if found
                else release
            )

        releases = _releases(rows, numbers, filled) or signal.releases
        return replace(signal, values=releases.latest(rows.shape), releases=releases), None
    if (omission := Omission.of(rows, column, written)) is None:
        return signal, None
    zeros = omission.zeros(written, days)
    # Statistical tables write a dash for none; a blank or NA stays unknown.
    is_unknown = np.isnan(numbers) & ~column.where(DASHES.__contains__)
    zeros[rows.places.index[is_unknown], rows.period[is_unknown]] = False
    return replace(signal, values=np.where(zeros, 0, written)), omission


def _refuse_new_counts(rows: Rows, column: Column, written: Floats) -> None:
    if running_totals.often_falls(written, rows.timeline):
        raise InputError(
            f"{rows.table.name}: the values in {column.title} often fall, as new counts do "
            "and running totals do not. Leave out --cumulative."
        )


def _infer_cumulative(
    rows: Rows,
    column: Column,
    written: Floats,
    kind: Kind,
    notes: Notes,
    in_doubt: Callable[[Floats], bool] | None,
    is_cut: bool,
) -> bool:
    """The values decide where they can, and the name where they cannot."""
    name, title = meaning(rows.name_of(column)), column.title
    if name.has("cumulative"):
        if is_new := running_totals.often_falls(written, rows.timeline):
            notes.warning(f"The values in {title} often fall, so they are read as new counts.")
        return not is_new
    verdict = running_totals.judge(written, rows.timeline)
    if name.has("new") and not name.has("total"):
        if verdict == "totals":
            notes.warning(
                f"The values in {title} hardly ever fall. They are read as new, as their name "
                "says; if they are running totals, pass --cumulative."
            )
        return False
    is_named_new = name.has("new", "incidence", "derived") or kind != "count"
    if verdict == "mixed":
        raise InputError(
            f"{rows.table.name}: the values in {title} are running totals in some series and new "
            "counts in others. Keep one sort with --value or --where, or pass --cumulative or "
            "--no-cumulative."
        )
    if verdict == "new" or (is_named_new and verdict != "totals"):
        return False
    if topics.is_stock(rows.name_of(column)) and not name.has("total"):
        return False
    if not is_named_new and (verdict == "totals" or _climbs_as_totals_do(rows, name, written)):
        return True
    if in_doubt is not None:
        return in_doubt(written)
    if verdict == "too short":
        rises = (written > running_totals.previous_values(written)).any()
        if not (is_cut or (rises and name.has("total"))):
            if rises:
                notes.assumed(f"The values in {title} are read as new; --cumulative overrules.")
            return False
    raise UndecidedError(
        f"{rows.table.name}: the values in {title} hardly ever fall, so they could be running "
        "totals or a growing epidemic. Pass --cumulative if each includes the ones before, or "
        "--no-cumulative if each is new."
    )


def _climbs_as_totals_do(rows: Rows, name: Meaning, written: Floats) -> bool:
    """A long climb may be a growing epidemic, but seldom as `total`, or on irregular dates."""
    gaps = np.diff(np.flatnonzero(~np.isnan(written).all(axis=0)))
    is_irregular = rows.timeline.cadence is Cadence.DAY and (gaps > 1).sum() > len(gaps) / 2
    hints = name.is_only("total", "cases", "deaths", "count") + 2 * bool(is_irregular)
    return hints > 0 and running_totals.climbs_for(written, rows.timeline) >= 2 * LONG_CLIMB / hints


def _differenced(
    rows: Rows, column: Column, kind: Kind, numbers: Floats, written: Floats, notes: Notes
) -> Signal:
    timeline, name = rows.timeline, column.title
    restarts = running_totals.find_restarts(written, timeline)

    def new_events(totals: Floats) -> running_totals.NewEvents:
        return running_totals.new_events(totals, restarts[restarts < totals.shape[1]], timeline)

    new = new_events(written)
    text = f"The values in {name} are running totals, so their differences are analysed"
    if len(restarts):
        first = timeline.label(int(timeline.days[restarts[0]]))
        text += f"; the count restarts {counted(len(restarts), 'time')}, first on {first}"
    notes.inferred(text + ".")
    if new.placeholders:
        zeros = counted(new.placeholders, "zero")
        notes.warning(f"Read as no report: {zeros} in {name} after a larger total.")
    releases = _releases(rows, numbers, lambda totals: new_events(totals).values)
    return Signal(column.name, new.values, kind, new.deferred, new.opening_total, releases)
