"""The steps from a source to `Surveillance`, in order."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from epitide.core.cadence import Cadence
from epitide.core.errors import InputError
from epitide.core.read_options import ReadOptions
from epitide.core.surveillance import Role, Surveillance
from epitide.ingest.exports import as_documented
from epitide.ingest.formats.source import is_url
from epitide.ingest.line_lists import is_line_list, read_line_list
from epitide.ingest.places.totals import keys_of, place_name
from epitide.ingest.review import review
from epitide.ingest.roles import heads
from epitide.ingest.snapshots import Revisit
from epitide.ingest.table.reshape import (
    is_personal,
    keep_where,
    label_key,
    parse_conditions,
    periods_down,
)
from epitide.ingest.table.table import Table, read_table
from epitide.ingest.text import topics
from epitide.ingest.values import companions, population, stocks, sums
from epitide.ingest.values.gaps import Omission
from epitide.ingest.values.rows import read_rows
from epitide.ingest.values.signals import UndecidedError, read_signal
from epitide.ingest.wording import Notes, names, quoted


def read_surveillance(source: Any, options: ReadOptions) -> Surveillance:
    """Read a path, URL or frame as it is: nothing is repaired, and `as_of` is applied."""
    notes = Notes()
    table = periods_down(read_table(source, options, notes), notes)
    data, documented = _read(table, options, notes)
    for role in companions.ROLES:
        if (asked := getattr(options, role)) and role not in data.companions:
            other = _read_companion(table, role, asked, options)
            signal = companions.aligned(other, data, notes)
            data = replace(data, companions={**data.companions, role: signal})
            how = ", as running totals" if signal.opening_total is not None else ""
            where = asked if other.source == table.name else other.source
            companions.note_found(role, where + how, notes)
    revisit = data.revisit if isinstance(data.revisit, Revisit) else Revisit(counts_reports=True)
    if documented.per and data.timeline.cadence is not Cadence(documented.per):
        data = sums.by_longer_periods(data, documented, notes)
        revisit = replace(revisit, hindsight=None)
    data = sums.with_group_totals(data, notes)
    if options.population and data.population is None:
        if (people := population.from_number(data, options.population, notes)) is not None:
            data = replace(data, population=people)
        else:
            _check_is_file(table, options.population, "population")
            data = population.from_file(data, options.population, notes)
    data = revisit.hierarchy.judged(population.with_own_groups(data))
    review(data, notes)
    return replace(data, revisit=revisit, scope=_scope(table, options, data)).with_notes(*notes)


def _read(whole: Table, options: ReadOptions, notes: Notes) -> tuple[Surveillance, ReadOptions]:
    """The data, and the options with those that a known export supplies."""
    wanted = parse_conditions(options.where)
    # Places and groups that were column heads can be picked only once the table is read.
    later = {
        name: wanted.pop(name)
        for name in heads.LABEL_NAMES
        if name in wanted and not whole.has(name)
    }
    table, options = as_documented(keep_where(whole, wanted), options, notes)
    own = Notes()
    if is_line_list(table, options):
        data = read_line_list(whole, options, own)
    else:
        if idle := next((name for name in ("role", "contacts") if getattr(options, name)), None):
            raise InputError(f"{table.name} holds counts, and is no line list. Leave out --{idle}.")
        try:
            data = _read_counts(table, whole, options, own)
        except UndecidedError:
            cumulative = _shown_by_other_rows(table, whole, options)
            if cumulative is None:
                raise
            own.clear()
            data = _read_counts(table, whole, replace(options, cumulative=cumulative), own)
    notes.extend(own)
    for name, labels in later.items():
        data = _only(data, name, labels)
    return data, options


def _scope(table: Table, options: ReadOptions, data: Surveillance) -> tuple[str, ...]:
    """The filters in words. One that picks people by name or id is not repeated."""
    said = []
    for name, values in parse_conditions(options.where).items():
        column = table.get(name)
        title = (column.name if column else name).replace("_", " ")
        is_about_people = column and (data.line_list or column.meaning.has("person", "birth"))
        if column and is_about_people and is_personal(column):
            said.append(f"some rows by {title}")
        else:
            spelled = {label_key(text): text for text in (column.texts if column else ())}
            choices = (spelled.get(label_key(value), value) or "blank" for value in values)
            said.append(f"{title}: {' or '.join(choices)}")
    return tuple(said)


def _shown_by_other_rows(table: Table, whole: Table, options: ReadOptions) -> bool | None:
    """Whether a column holds running totals is a fact of the format, which any row may show."""
    uncut = replace(options, as_of=None, since=None)
    for wider in [table] * (uncut != options) + [whole] * (whole is not table):
        with suppress(InputError):
            return _read_counts(wider, whole, uncut, Notes()).signal.opening_total is not None
    return None


def _read_counts(table: Table, whole: Table, options: ReadOptions, notes: Notes) -> Surveillance:
    claimed = [options.population, *(getattr(options, role) for role in companions.ROLES)]
    claimed += [*options.location, *options.by, options.value]
    taken = {column.name for name in claimed if name and (column := table.get(name))}
    rows = read_rows(table, whole, options, taken, notes)
    name = rows.name_of(rows.value)
    signal, hindsight = read_signal(
        rows,
        rows.value,
        rows.kind,
        notes,
        cumulative=False if options.stock else options.cumulative,
        stock=topics.is_stock(name) if options.stock is None else options.stock,
        is_cut=options.as_of is not None,
    )
    if signal.opening_total is None:
        is_level = stocks.is_level(table.name, rows.value, name, rows.kind, options, notes)
        signal = replace(signal, stock=is_level)
    if rows.kind == "count" and not signal.stock:
        signal = replace(signal, lagging=topics.is_lagging(rows.dated.columns[-1], name))
        are_new = signal.opening_total is None
        if are_new and options.stock is None and options.cumulative is None:
            stocks.refuse_hidden_stock(rows, signal.values)
        if are_new and rows.timeline.cadence is Cadence.DAY:
            stocks.warn_if_smooth(signal.values, rows.value, name, notes)
    others = companions.in_columns(rows, signal, options, notes)
    if "imported" in others:
        signal = companions.with_imported_added(rows, signal, others["imported"], notes)
        hindsight = hindsight if isinstance(hindsight, Omission) else None
    asked = options.population
    column = rows.table.get(asked) if asked else population.population_column(rows.table)
    people, history = population.from_column(rows, column, notes) if column else (None, {})
    return Surveillance(
        rows.places.labels,
        rows.timeline,
        signal,
        others,
        population=people,
        names=rows.places.names,
        source=table.name,
        grouping=rows.places.grouping,
        known_on=rows.dated.known_on(options),
        revisit=Revisit(rows.places.hierarchy, hindsight, rows.dated.are_reports, history),
    )


def _only(data: Surveillance, name: str, wanted: list[str]) -> Surveillance:
    """The series with these places, by label or by name, or with these groups."""
    keys, columns = keys_of(data), data.grouping.columns if data.grouping else ()
    if name != "location" and name not in columns:
        raise InputError(f"{data.source} has no column {quoted(name)} for --where.")
    labels = [key.place if name == "location" else key.group[columns.index(name)] for key in keys]
    titles = [place_name(data, key) or "" for key in keys]
    rows: dict[str, set[int]] = {}
    for spellings in (titles, labels):
        for row, text in enumerate(spellings):
            rows.setdefault(label_key(text), set()).add(row)
    if absent := [label for label in wanted if label_key(label) not in rows]:
        raise InputError(
            f"{data.source} has no {name} {quoted(absent[0])}. "
            f"It has: {names(dict.fromkeys(labels), 20)}."
        )
    return data.of_locations(sorted(set().union(*(rows[label_key(label)] for label in wanted))))


def _read_companion(table: Table, role: Role, asked: str, options: ReadOptions) -> Surveillance:
    """From the rows of this table that a COL=VALUE picks, or from another file."""
    cumulative = False if role == "active" else None
    plain = replace(options, population=None, cumulative=cumulative, kind="count")
    plain = replace(plain, stock=role == "active", role=(), contacts=None)
    plain = replace(plain, **dict.fromkeys(companions.ROLES))
    conditions = [condition.partition("=") for condition in options.where]
    if "=" in asked and (picked := table.get(asked.partition("=")[0])):
        kept = ["".join(parts) for parts in conditions if table.get(parts[0]) is not picked]
        return _read(table, replace(plain, where=(*kept, asked)), Notes())[0]
    _check_is_file(table, asked, role)
    notes = Notes()
    other = periods_down(read_table(asked), notes)

    def shared(name: str | None) -> str | None:
        return name if name and other.get(name) else None

    named = [c.name for c in other.fields if c.meaning.has(role) and c.number_share > 0.5]
    own = replace(
        plain,
        date=shared(options.date),
        location=tuple(filter(shared, options.location)),
        by=tuple(filter(shared, options.by)),
        across=None,
        value=named[0] if len(named) == 1 else None,
        where=tuple("".join(parts) for parts in conditions if shared(parts[0])),
        version_column=shared(options.version_column),
        report_date=shared(options.report_date),
        since=None,
        line_list=None,
    )
    return _read(other, own, notes)[0]


def _check_is_file(table: Table, asked: str, option: str) -> None:
    if not is_url(asked) and not Path(asked).expanduser().exists():
        raise InputError(
            f"--{option} {quoted(asked)} is neither a file nor a usable column of {table.name}. "
            f"Its columns are: {names(table.columns, 40)}."
        )
