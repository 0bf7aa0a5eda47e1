"""Which of a hub's series each data file holds, under the hub's own location codes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from epitide.api.inputs import Inputs, Source, as_list, load, option_group
from epitide.api.signals import with_signals
from epitide.core.errors import InputError
from epitide.core.read_options import ReadOptions
from epitide.core.surveillance import Note, Surveillance
from epitide.core.wording import listed
from epitide.hub.config.rules import Hub, Target, words
from epitide.hub.data.tables import table_of
from epitide.ingest.places.places import WHOLE
from epitide.ingest.table.reshape import matching, parse_conditions
from epitide.ingest.table.table import Table
from epitide.ingest.text.topics import diseases

SHARES = {"percent": 100.0, "proportion": 1.0}
SeriesData = dict[Target, Inputs]
TIME_SERIES, ORACLE_OUTPUT = "time-series", "oracle-output"


def hub_series(hub: Hub, names: str | Sequence[str] = ()) -> list[Target]:
    """The targets that are plain series: all of them, or those named.

    A name comes again for each task that asks for it, in other rounds or at other locations.
    """
    series = [t for rules in hub.rounds for t in rules.targets if t.quantity == "series"]
    if not series:
        raise InputError(f"{hub.root} has no daily or weekly step-ahead target to forecast.")
    known = dict.fromkeys(target.name for target in series)
    if unknown := [name for name in as_list(names) if name not in known]:
        raise InputError(
            f"The hub has no series {unknown[0]!r}. Choose from: {', '.join(known)}. "
            "Peaks and trends come with their series."
        )
    return [target for target in series if target.name in (as_list(names) or known)]


def task_choices(options: Mapping[str, Any]) -> dict[str, str]:
    """A --where that picks an age group in the data also picks it among the hub's tasks."""
    conditions = parse_conditions(option_group(ReadOptions, options).where)
    return {column: values[0] for column, values in conditions.items() if len(values) == 1}


def hub_data(hub: Hub) -> list[Path]:
    """The hub's own series: its hubverse time series, or else its plain files."""
    if archive := target_file(hub, TIME_SERIES):
        return [archive]
    for pattern in ("time-series*", "latest-*", "target-*", "*"):
        paths = sorted((hub.root / "target-data").glob(pattern))
        tables = (path for path in paths if path.suffix in (".csv", ".parquet"))
        if found := [path for path in tables if not path.name.startswith("oracle-")]:
            return found
    return []


def target_file(hub: Hub, stem: str) -> Path | None:
    """One of the hubverse's target data sets, as a file or a partitioned folder."""
    paths = (hub.root / "target-data" / f"{stem}{end}" for end in (".parquet", ".csv", ""))
    return next(filter(Path.exists, paths), None)


def opened(source: Source, options: Mapping[str, Any]) -> Table | Surveillance:
    is_read = isinstance(source, Surveillance)
    return source if is_read else table_of(source, option_group(ReadOptions, options))


def read_series(
    hub: Hub, targets: list[Target], sources: Sequence[Source], options: Mapping[str, Any]
) -> SeriesData:
    """The data for each of `targets` that `sources` hold."""
    found: SeriesData = {}
    # Several files may hold more than is asked for, and each must be known for what it is.
    candidates = hub_series(hub) if len(sources) > 1 else targets
    for source in sources:
        own = _series_in(hub, opened(source, options), candidates, options)
        if twice := {t.name for t in own} & {t.name for t in found}:
            raise InputError(f"Two of the files hold '{min(twice)}'. Give only one of them.")
        found |= own
    return {target: found[target] for target in targets if target in found}


def other_series(
    hub: Hub, series: SeriesData, sources: Sequence[Source], options: Mapping[str, Any]
) -> SeriesData:
    """The hub's series that `series` lack, from `sources` or else from the hub's target data.

    They only inform a forecast, so a file that cannot be read as one is passed over.
    """
    every = [t for rules in hub.rounds for t in rules.targets if t.quantity == "series"]
    found = dict(series)
    where = {c: v for c, v in task_choices(options).items() if c in hub.rounds[-1].open_columns}
    plain = {"where": where, "as_of": options.get("as_of")}
    for number, source in enumerate([*sources, *hub_data(hub)]):
        lacking = [t for t in every if all(t.name != held.name for held in found)]
        if not lacking:
            break
        with suppress(InputError):
            table = opened(source, plain)
            is_keyed = isinstance(table, Table) and _keyed(table, lacking)
            if is_keyed or len(sources) > 1 or number >= len(sources):
                own = _series_in(hub, table, lacking if is_keyed else every, plain)
                found |= {target: own[target] for target in lacking if target in own}
    return {target: inputs for target, inputs in found.items() if target not in series}


def in_hub_terms(data: Surveillance, hub: Hub, targets: list[Target]) -> dict[Target, Surveillance]:
    """`data` for each task that asks for the series, in its units and location codes."""
    return {
        target: _under_codes(_in_units(data, target), hub, target)
        for target in _with_locations_in(data, hub, targets)
    }


def _series_in(
    hub: Hub, source: Table | Surveillance, targets: list[Target], options: Mapping[str, Any]
) -> SeriesData:
    distinct = list({target.name: target for target in targets}.values())
    own, named = {name: value for name, value in options.items() if name != "signal"}, {}
    if isinstance(source, Table):
        # Target data are per period, even in a season that has so far only risen.
        own["cumulative"] = bool(own.get("cumulative"))
        named = _named_series(source, distinct, own)
    if not named:
        inputs = load(source, own)
        named = {likeliest(inputs.raw, distinct): inputs}
    found: SeriesData = {}
    for held, inputs in named.items():
        names = {code: hub.names[code] for code in inputs.raw.locations if code in hub.names}
        data = replace(inputs.raw, names=names | dict(inputs.raw.names))
        data = with_signals(data, options.get("signal"), source, option_group(ReadOptions, own))
        namesakes = [target for target in targets if target.name == held.name]
        for target, converted in in_hub_terms(data, hub, namesakes).items():
            found[target] = replace(inputs, raw=converted)
    return found


def _keyed(table: Table, targets: list[Target]) -> list[Target]:
    return [target for target in targets if target.keys and all(map(table.get, target.keys))]


def _named_series(table: Table, targets: list[Target], options: Mapping[str, Any]) -> SeriesData:
    """The series that the file itself names, in the columns that the hub uses for that."""
    chosen = task_choices(options)
    keyed = _keyed(table, targets)
    named, unused = {}, np.ones(table.height, bool)
    for target in keyed:
        rows = np.all([matching(table.column(c), [v])[0] for c, v in target.keys.items()], 0)
        if rows.any() and all(chosen.get(c, value) == value for c, value in target.keys.items()):
            named[target] = load(table.take(rows), options)
            unused &= ~rows
    if named and unused.any():
        where = f"the first at {table.line(unused.argmax())}"
        note = Note("inferred", f"Left out {unused.sum():,} rows of other targets, {where}.")
        named = {t: replace(data, raw=data.raw.with_notes(note)) for t, data in named.items()}
    if keyed and not named and not (chosen.keys() & keyed[0].keys.keys()):
        column = next(iter(keyed[0].keys))
        held = tuple(table.text(column).drop_nulls().unique().sort())
        raise InputError(
            f"{table.name} holds the {column} {listed(held)}, but the hub asks for "
            f"{listed(tuple(target.name for target in targets))}. Give the hub's own data, or "
            f"pick the rows with --where {column}=VALUE."
        )
    return named


def likeliest(data: Surveillance, targets: list[Target]) -> Target:
    """The series that a file with no target column holds, by its values and then its name."""
    is_share = data.kind in SHARES or (data.kind == "rate" and np.nanmax(data.values) <= 1)
    alike = [target for target in targets if (target.kind in SHARES) == is_share] or targets
    alike = [target for target in alike if target.kind == data.kind] or alike
    clues = words(f"{data.source} {data.signal.name}")
    scores = [len(clues & words(target.name)) for target in alike]
    best = [target for target, score in zip(alike, scores, strict=True) if score == max(scores)]
    if len(best) > 1:
        raise InputError(
            f"{data.source} could hold {' or '.join(repr(target.name) for target in best)}. "
            "Say which with --target, or give the file a target column."
        )
    return best[0]


def unit_factor(kind: str, wanted: str) -> float:
    return SHARES[wanted] / SHARES[kind] if wanted in SHARES and kind in SHARES else 1


def _in_units(data: Surveillance, target: Target) -> Surveillance:
    signal, kind = data.signal, target.kind
    if kind == "rate":
        # The hub's units may name anything, so they give no reason to doubt the data's kind.
        return data
    if kind == "count" and data.kind in SHARES:
        raise InputError(
            f"{data.source} holds a {data.kind}, but '{target.name}' is a count. Give the counts."
        )
    scale = unit_factor(data.kind, kind)
    if np.nanmax(signal.values) * scale > SHARES.get(kind, np.inf):
        raise InputError(
            f"{data.source} has values up to {np.nanmax(signal.values):g}, but '{target.name}' "
            f"is a {kind}. If they are percentages, pass --kind percent."
        )
    if scale != 1:
        releases = signal.releases and replace(signal.releases, value=signal.releases.value * scale)
        grids = {name: getattr(signal, name) for name in ("values", "reported", "draws")}
        scaled = {name: cells * scale for name, cells in grids.items() if cells is not None}
        signal = replace(signal, releases=releases, **scaled)
        data = data.with_notes(Note("inferred", f"Each {data.kind} is submitted as a {kind}."))
    return replace(data, signal=replace(signal, kind=kind))


def location_codes(data: Surveillance, hub: Hub, target: Target) -> list[str]:
    """Each location as the target's task spells it, or unchanged if the task does not know it."""
    allowed = target.task.allowed("location")
    if len(allowed) <= 1 and data.locations == (WHOLE,):
        return list(allowed or data.locations)
    return hub.location_codes(data.locations, allowed)


def _with_locations_in(data: Surveillance, hub: Hub, targets: list[Target]) -> list[Target]:
    allowed = {target: target.task.allowed("location") for target in targets}
    if served := [
        t for t, own in allowed.items() if not own or {*own} & {*location_codes(data, hub, t)}
    ]:
        return served
    raise InputError(
        f"{data.source} has the locations {listed(data.locations)}, but the hub has "
        f"{listed(allowed[targets[-1]])}. Name the column of those codes with --location."
    )


def _under_codes(data: Surveillance, hub: Hub, target: Target) -> Surveillance:
    if not data.timeline.dated or data.timeline.cadence is not target.cadence:
        unit = target.cadence and target.cadence.unit
        raise InputError(f"'{target.name}' needs one dated value a {unit}; {data.source} differs.")
    allowed, codes = target.task.allowed("location"), location_codes(data, hub, target)
    if len(set(codes)) < len(codes) or (not allowed and len(codes) > 1):
        twice = next((code for code in codes if codes.count(code) > 1), "the hub's only place")
        raise InputError(f"{data.source} has several series for {twice}. Keep one with --where.")
    code_of = dict(zip(data.locations, codes, strict=True))
    population = np.array([hub.population.get(code, np.nan) for code in codes])
    if data.population is not None:
        population = np.where(np.isnan(data.population), population, data.population)
    data = replace(
        _relabelled(data, code_of), population=None if np.isnan(population).all() else population
    )
    # One order, so that the same seed gives the same file however the places were spelled.
    return data.of_locations(np.argsort(codes)).with_notes(_origin(data, target))


def _origin(data: Surveillance, target: Target) -> Note:
    """One disease's admissions pass every check of another's hub, so only their names can tell."""
    ours, theirs = diseases(f"{data.source} {data.signal.name}"), diseases(target.name)
    text = f"{data.source} gives the hub's '{target.name}'"
    if ours and theirs and ours.isdisjoint(theirs):
        return Note("warning", f"{text}, though it is named for {listed(sorted(ours))}.")
    return Note("inferred", f"{text}.")


def _relabelled(data: Surveillance, code_of: Mapping[str, str]) -> Surveillance:
    if all(name == code for name, code in code_of.items()):
        return data
    return replace(
        data,
        locations=tuple(code_of[name] for name in data.locations),
        names={code: data.names.get(name, name) for name, code in code_of.items()},
        totals=frozenset(code_of[name] for name in data.totals),
        parts={code_of[t]: tuple(code_of[n] for n in own) for t, own in data.parts.items()},
        signals={name: _relabelled(other, code_of) for name, other in data.signals.items()},
        revisit=None,
    )
