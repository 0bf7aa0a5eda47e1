"""Reporting triangles: each period's cases by how late they were reported."""

import re
from dataclasses import replace

import numpy as np

from epitide.core.arrays import Ints
from epitide.core.cadence import Cadence
from epitide.core.read_options import ReadOptions
from epitide.ingest.roles import measures
from epitide.ingest.table.reshape import melt
from epitide.ingest.table.table import Table
from epitide.ingest.text.cells import Column, group_count
from epitide.ingest.text.vocabulary import meaning, words
from epitide.ingest.time.dated_rows import DatedRows
from epitide.ingest.wording import Notes, names

UNITS = {
    Cadence.DAY: {"d", "day", "days"},
    Cadence.WEEK: {"w", "wk", "week", "weeks"},
    Cadence.MONTH: {"month", "months"},
}
LAST_NUMBER = r"(>?) ?((?<=[_ ])-1|\d+)(?:\+|_?plus)?(?=\D*$)"


def with_delays(
    rows: DatedRows, whole: Table, options: ReadOptions, taken: set[str], notes: Notes
) -> DatedRows:
    """Delays across the top, or in a column, become the days on which the rows were known."""
    if rows.release is not None:
        return rows
    numeric = measures.numeric_columns(rows.table, taken)
    free = [column for column in numeric if column is not rows.table.get(options.value or "")]
    if not (options.value or options.across) and (heads := _delays_across(free, whole)):
        return _from_heads(rows, heads, notes).within(options)
    for column in free:
        if column.meaning.has("delay") and _are_delays(column, rows.days):
            delays = rows.table.numbers(column.name).astype(np.int64)
            notes.inferred(f"Rows add up, and {column.title} says how late each was reported.")
            late = replace(rows, release=_known(rows, delays, column.name), are_reports=True)
            return replace(late, version=column.name).within(options)
    return rows


def _are_delays(column: Column, days: Ints) -> bool:
    numbers = column.level_numbers
    is_whole = column.number_share == 1 and column.filled.all() and (numbers % 1 == 0).all()
    is_whole = is_whole and 0 <= numbers.min() <= 1
    pairs = group_count(days, column.index)
    return bool(is_whole and pairs > 1.2 * group_count(days) and pairs > 2 * len(numbers))


def _delays_across(columns: list[Column], whole: Table) -> dict[Column, int]:
    """Heads that differ only in a number that counts up from 0, with each one's delay."""
    runs: dict[str, dict[Column, int]] = {}
    for column in columns:
        if found := re.search(LAST_NUMBER, column.name):
            pattern = re.sub(LAST_NUMBER, "", column.name)
            runs.setdefault(pattern, {})[column] = int(found[2]) + bool(found[1])
    for pattern, unordered in runs.items():
        run = dict(sorted(unordered.items(), key=lambda head: head[1]))
        delays, name = list(run.values()), meaning(pattern)
        if len(run) < 2 or name.has("age", "place", "location") or delays[0] > 1:
            continue
        is_named = name.has("delay") or bool(
            set(words(pattern)) & {*UNITS[Cadence.DAY], *UNITS[Cadence.WEEK]}
        )
        # Each longer delay is known for fewer periods. That is a fact of the whole file's format.
        filled = [(whole.get(column.name) or column).filled.sum() for column in run]
        is_triangle = (np.diff(filled) < 0).all()
        is_shown = name.has("delay") or (delays[0] <= 0 and (is_named or is_triangle))
        if is_shown and (np.diff(delays) == 1).all():
            return run
    return {}


def _from_heads(rows: DatedRows, heads: dict[Column, int], notes: Notes) -> DatedRows:
    table, columns = rows.table, list(heads)
    others = [c for c in table.fields if c.number_share <= 0.5 or measures.is_label(c)]
    fields = (*(column for column in others if column not in heads), *columns)
    long = melt(replace(table, fields=fields), columns, "delay")
    delays = np.repeat(list(heads.values()), table.height)
    late = rows.repeated(long)
    release = _known(late, delays, columns[0].name)
    are_reports = not _are_running(table, columns)
    notes.inferred(
        f"The columns {names((column.name for column in columns), 4)} hold the cases reported "
        f"{'with' if are_reports else 'within'} each delay."
    )
    values = long.fields[-1]
    is_positive = values.pool.with_point[values.codes] > 0
    # Some triangles fill the corner that is still to come with zeros.
    newest = max(
        release[delays == delays[0]].max(), release[is_positive & are_reports].max(initial=0)
    )
    late = replace(late, release=release, are_reports=are_reports, version="delay")
    # A blank is kept to be judged, unless its whole release was missed.
    came = np.isin(release, release[values.filled]) if are_reports else values.filled
    return late.take(came & (release <= newest))


def _are_running(table: Table, columns: list[Column]) -> bool:
    """Later reports dwindle, whereas the count so far hardly ever falls."""
    counts = np.array([table.numbers(column.name) for column in columns])
    steps = np.diff(counts, axis=0)[(counts[:-1] > 0) & ~np.isnan(counts[1:])]
    return bool(len(steps) and (steps >= 0).mean() >= 0.8)


def _known(rows: DatedRows, delays: Ints, name: str) -> Ints:
    # In d3, unlike 3d, the d is for delay.
    said = set(words(re.sub(r"(?i)d_?(?=\d)", " ", name)))
    unit = next((cadence for cadence, marks in UNITS.items() if marks & said), rows.cadence)
    return unit.shift(rows.days, delays)
