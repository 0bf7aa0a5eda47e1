"""Other signals for the same places, read and matched to the main one."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from epitide.core.cadence import Cadence
from epitide.core.errors import InputError
from epitide.core.read_options import ReadOptions
from epitide.core.surveillance import Note, Surveillance
from epitide.core.wording import listed
from epitide.ingest import read_surveillance
from epitide.ingest.formats.source import is_url
from epitide.ingest.places.matching import matching_rows
from epitide.ingest.table.reshape import label_key, matching, parse_conditions
from epitide.ingest.table.table import Table, read_table
from epitide.ingest.time.dates import time_form
from epitide.ingest.time.periods import numbered_week
from epitide.ingest.wording import quoted

MOST_SIGNALS = 8
LEAST_SHARED_PERIODS = 3
STALEST_DAYS = 92
FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".json", ".zip", ".gz")
OWN_FLAGS = (
    " Most flags apply to the main file alone, so first save the signal with `epitide inspect FILE "
    "FLAGS -o signal.csv`, and give that file."
)
OF_THE_MAIN_VALUE = ("cumulative", "kind", "population", "deaths", "recovered", "active")
ONLY_MAIN = dict.fromkeys((*OF_THE_MAIN_VALUE, "vaccinated", "imported", "since")) | {
    "stock": False
}


def with_signals(data: Surveillance, asked: Any, source: Any, options: ReadOptions) -> Surveillance:
    """`asked` is one signal, a list, or a mapping by name. `data` was read from `source`."""
    listing = asked if isinstance(asked, list | tuple) else [] if asked is None else [asked]
    entries = list(asked.items()) if isinstance(asked, Mapping) else [("", s) for s in listing]
    if not entries:
        return data
    if len(entries) > MOST_SIGNALS:
        raise InputError(f"--signal is limited to {MOST_SIGNALS} signals. Give the best few.")
    signals, notes = dict(data.signals), []
    main = cache(
        lambda: source if isinstance(source, Surveillance) else read_table(source, options)
    )
    for name, entry in entries:
        try:
            other, own_name = _read(entry, main, options, data)
            name = str(name or own_name)
            if name in signals:
                name = f"{name} ({len(signals) + 1})"
            signals[name] = matched(other, data)
        except InputError as error:
            raise InputError(f"In the signal: {error}") from None
        notes += [Note("inferred", f"Signal {name}: {_coverage(signals[name], data)}.")]
        said = (n for n in other.notes if n.topic != "inferred" and n not in data.notes)
        notes += [Note(note.topic, f"Signal {name}: {note}") for note in said]
    joined = replace(data, signals=signals).with_notes(*notes)
    day = data.timeline.day_of(options.as_of) if options.as_of else np.iinfo(np.int32).max
    return replace(joined, signals=joined.signals_known(day, data.timeline.last_day))


def read_column(source: Any, options: ReadOptions, pick: str, **changes: Any) -> Surveillance:
    """Another column of the main file, or with COL=VALUE, other rows of it."""
    if isinstance(source, Surveillance):
        raise InputError(f"These data are already read, so they have no column {pick!r}.")
    options = replace(options, **ONLY_MAIN | changes)
    if "=" not in pick:
        return read_surveillance(source, replace(options, value=pick))
    column = label_key(pick.partition("=")[0])
    kept = (each for each in options.where if label_key(each.partition("=")[0]) != column)
    return read_surveillance(source, replace(options, where=(*kept, pick)))


def _read(
    entry: Any, main: Callable[[], Any], options: ReadOptions, data: Surveillance
) -> tuple[Surveillance, str]:
    """A signal and its name. `main` gives the main file, for a signal that is part of it."""
    if isinstance(entry, Surveillance):
        return entry, entry.signal.name
    pick, stem = "", ""
    if isinstance(entry, str | PathLike) and not is_url(entry := fspath(entry)):
        file, _, after = entry.rpartition(":")
        if _is_file(file):
            entry, pick = file, after
        elif not _is_file(entry):
            return read_column(main(), options, entry), entry.rpartition("=")[2]
        stem = Path(entry).stem
    try:
        other = _read_file(read_table(entry), pick, options, data)
    except InputError as error:
        raise InputError(f"{error}{OWN_FLAGS * (' --' in str(error))}") from None
    return other, pick.rpartition("=")[2] or stem or other.signal.name


def _is_file(text: str) -> bool:
    path = Path(text).expanduser()
    if path.suffix.lower() in FILE_SUFFIXES and not path.is_file():
        raise InputError(f"There is no file {text}.")
    return path.is_file()


def _read_file(table: Table, pick: str, options: ReadOptions, data: Surveillance) -> Surveillance:
    """With those of the main file's options that speak of columns and rows which it has too."""

    def shared(name: str | None) -> str | None:
        return name if name and table.has(name) else None

    def holds(name: str, value: str) -> bool:
        return table.has(name) and not matching(table.column(name), [value])[1]

    wanted = parse_conditions(options.where).items()
    has_weeks = numbered_week(table) or any(time_form(c) == "weeks" for c in table.fields)
    own = ReadOptions(
        date=shared(options.date),
        location=options.location if all(map(table.has, options.location)) else (),
        by=tuple(filter(table.has, options.by)),
        where=tuple(f"{name}={v}" for name, values in wanted for v in values if holds(name, v)),
        version_column=shared(options.version_column),
        report_date=shared(options.report_date),
        as_of=options.as_of,
        date_order=options.date_order,
        weeks=options.weeks if has_weeks else None,
    )

    def read(own: ReadOptions) -> Surveillance:
        return read_column(table, own, pick) if pick else read_surveillance(table, own)

    other = read(own)
    # Dates on the weekday that opens the main file's weeks open the signal's too.
    opens_week = (other.timeline.last_day - data.timeline.last_day) % 7 == 1
    if options.week_dates == "first" and other.timeline.cadence is Cadence.WEEK and opens_week:
        return read(replace(own, week_dates="first"))
    return other


def matched(other: Surveillance, data: Surveillance) -> Surveillance:
    """`other` with a row for each series of `data` that it covers, under that series' label."""
    _check_dates(other, data)
    rows = matching_rows(other, data, or_wider=True)
    found = {label: int(row) for label, row in zip(data.locations, rows, strict=True) if row >= 0}
    if not found:
        raise InputError(
            f"{other.source} has places such as {listed(other.locations[:3])}, and {data.source} "
            f"such as {listed(data.locations[:3])}. Use the same names or codes in both."
        )
    chosen = replace(
        other, companions={}, signals={}, parts={}, revisit=None, line_list=None
    ).of_locations([*found.values()])
    totals = data.totals.intersection(found)
    return replace(
        chosen, locations=tuple(found), names=data.names, totals=totals, grouping=data.grouping
    )


def _check_dates(other: Surveillance, data: Surveillance) -> None:
    ours, theirs = data.timeline, other.timeline
    if ours.dated != theirs.dated:
        raise InputError(f"Only one of {other.source} and {data.source} has dates. Date both.")
    shared = (ours.days >= theirs.first_day) & (ours.days <= theirs.last_day)
    if shared.sum() < min(LEAST_SHARED_PERIODS, ours.length):
        spans = (f"{t.label(t.first_day)} to {t.label(t.last_day)}" for t in (theirs, ours))
        raise InputError(
            f"{other.source} runs from {next(spans)}, and {data.source} from {next(spans)}. "
            "Give a signal with dates in common."
        )


def _coverage(other: Surveillance, data: Surveillance) -> str:
    timeline = other.timeline
    end = timeline.label(timeline.last_day)
    text = f"{quoted(other.signal.name)}, {timeline.cadence.adjective} to {end}"
    if data.timeline.last_day - timeline.last_day > STALEST_DAYS:
        text += ", which is too long ago to say anything of today"
    covered = set(other.locations)
    if lacking := [data.names.get(code, code) for code in data.locations if code not in covered]:
        text += f"; it has nothing for {listed(lacking, 4)}"
    return text
