"""Deaths, recoveries and other signals that go with the main one."""

from dataclasses import replace
from functools import partial

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.core.errors import InputError
from epitide.core.read_options import ReadOptions
from epitide.core.releases import Releases
from epitide.core.signal import Signal
from epitide.core.surveillance import Role, Surveillance
from epitide.ingest.places.matching import matching_rows
from epitide.ingest.roles.measures import subject
from epitide.ingest.text.cells import Column
from epitide.ingest.text.topics import window_days
from epitide.ingest.values.rows import Rows
from epitide.ingest.values.running_totals import climbs_for
from epitide.ingest.values.signals import read_signal
from epitide.ingest.wording import Notes, names, quoted

ROLES: tuple[Role, ...] = ("deaths", "recovered", "active", "vaccinated", "imported")
TELLING_CLIMB = 6


def in_columns(rows: Rows, main: Signal, options: ReadOptions, notes: Notes) -> dict[Role, Signal]:
    """The companions that flags name, and those whose columns' names leave no doubt."""
    found: dict[Role, Signal] = {}
    is_running = main.opening_total is not None
    for role in ROLES:
        asked = getattr(options, role)
        column = rows.table.get(asked) if asked else _plainly_named(rows, role, is_running)
        if column is None:
            continue
        own = Notes()
        try:
            cumulative = False if role == "active" else None
            signal, _ = read_signal(
                rows,
                column,
                "count",
                own,
                cumulative=cumulative,
                stock=role == "active",
                in_doubt=partial(_are_likely_totals, rows, main, column),
            )
            if role == "imported" and not _is_local_only(rows):
                _check_imported(rows, main, signal)
        except InputError as error:
            if asked:
                raise
            notes.warning(f"Column {quoted(column.name)} is not used. {error}")
            continue
        found[role] = signal
        how = ", as running totals" if signal.opening_total is not None else ""
        note_found(role, f"column {quoted(column.name)}{how}", notes)
        notes.extend(note for note in own if asked and note.topic != "inferred")
    return found


def _are_likely_totals(rows: Rows, main: Signal, column: Column, written: Floats) -> bool:
    """New deaths are fewer than new cases, so they do not climb steadily while those waver."""
    if main.opening_total is not None or column.meaning.has("total"):
        return True
    timeline = rows.timeline
    return climbs_for(written, timeline) >= TELLING_CLIMB and not climbs_for(main.values, timeline)


def note_found(role: Role, where: str, notes: Notes) -> None:
    use = " Only the SIRD model uses them; Rt and other forecasts do not."
    notes.inferred(f"{role.capitalize()}: {where}.{use * (role == 'vaccinated')}")


def _plainly_named(rows: Rows, role: Role, is_running: bool) -> Column | None:
    main = rows.value
    if rows.kind != "count" or subject(main.meaning) not in ("cases", "count", "local", None):
        return None
    found = [
        column
        for column in rows.table.fields
        if column is not main
        and column.meaning.is_only(role, "new", "cumulative", "total", "count", "cases")
        and column.is_whole
        and not (rows.timeline.cadence is Cadence.DAY and window_days(column.name))
    ]

    def is_unlike_main(column: Column) -> bool:
        return column.meaning.has("cumulative", "total") != is_running

    return min(found, key=is_unlike_main, default=None)


def _is_local_only(rows: Rows) -> bool:
    return rows.value.meaning.is_only("local", "cases", "new", "count")


def with_imported_added(rows: Rows, main: Signal, imported: Signal, notes: Notes) -> Signal:
    """The main signal includes imported cases, but a column named `local` does not."""
    if not _is_local_only(rows):
        return main
    if main.releases is not None:
        raise InputError(
            f"{rows.table.name} has local and imported cases in several releases. Add a column "
            "with their sum, and name it with --value."
        )
    notes.inferred(f"Cases are the sum of {quoted(main.name)} and {quoted(imported.name)}.")
    return replace(main, name="cases", values=main.values + np.nan_to_num(imported.values))


def _check_imported(rows: Rows, main: Signal, imported: Signal) -> None:
    exceeds = (imported.values > main.values) & (main.values >= 0)
    if exceeds.sum() > (0.05 * exceeds.size if main.opening_total is not None else 0):
        day = rows.timeline.label(rows.timeline.days[exceeds.any(axis=0).argmax()])
        raise InputError(
            f"{rows.table.name}: on {day}, {quoted(imported.name)} exceeds {quoted(main.name)}, "
            "which must include the imported cases. Add them to it, or name the column local."
        )


def aligned(other: Surveillance, data: Surveillance, notes: Notes) -> Signal:
    """Another file's signal on the locations and periods of `data`."""
    ours, theirs = data.timeline, other.timeline
    offset = int(ours.positions(theirs.first_day))
    is_in_step = ours.window(offset, offset + theirs.length) == theirs
    if not (is_in_step and -theirs.length < offset < ours.length):
        raise InputError(
            f"{other.source} has {theirs.unit}s to {theirs.label(theirs.last_day)}, which do not "
            f"line up with the {ours.unit}s to {ours.label(ours.last_day)} of {data.source}. Give "
            "files with the same periods."
        )
    source = matching_rows(other, data)
    if (source < 0).all():
        raise InputError(
            f"{other.source} has {names(other.locations, 3)}, but {data.source} has "
            f"{names(data.locations, 3)}. Use the same names or codes in both."
        )
    if lacking := [data.locations[row] for row in np.flatnonzero(source < 0)]:
        notes.warning(f"{other.source} has nothing for {names(lacking, 6)}.")
    start, stop = max(-offset, 0), min(theirs.length, ours.length - offset)
    signal = other.signal

    def moved(cells: np.ndarray, empty: float | bool) -> np.ndarray:
        grid = np.full(data.values.shape, empty)
        grid[source >= 0, start + offset : stop + offset] = cells[source[source >= 0], start:stop]
        return grid

    opening = signal.opening_total
    if opening is not None:
        opening = opening + np.nansum(signal.values[:, :start], axis=1)
        opening = np.where(source >= 0, opening[source], np.nan)
    releases = signal.releases
    if releases is not None:
        kept = releases.of_periods(start, stop).of_locations(
            source[source >= 0], len(other.locations)
        )
        location = np.flatnonzero(source >= 0)[kept.location]
        releases = Releases(kept.days, kept.day, location, kept.period + start + offset, kept.value)
    deferred = None if signal.deferred is None else moved(signal.deferred, False)
    return replace(
        signal,
        values=moved(signal.values, np.nan),
        deferred=deferred,
        opening_total=opening,
        releases=releases,
    )
