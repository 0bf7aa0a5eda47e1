"""A table of counts or rates with every row given its series, period and release."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.errors import InputError
from epitide.core.read_options import ReadOptions
from epitide.core.signal import Kind
from epitide.core.surveillance import Note
from epitide.core.timeline import Timeline
from epitide.ingest.limits import check_limit
from epitide.ingest.places.places import Places, read_places
from epitide.ingest.places.strata import Cells, select_rows
from epitide.ingest.roles import heads, measures, triangles
from epitide.ingest.roles.labels import names_measure
from epitide.ingest.roles.series import series_columns
from epitide.ingest.table.reshape import respelled
from epitide.ingest.table.table import Table
from epitide.ingest.text.cells import Column, Lookup, groups
from epitide.ingest.text.spellings import NO_DAY
from epitide.ingest.text.vocabulary import fold
from epitide.ingest.time.dated_rows import DatedRows, date_rows, without_future
from epitide.ingest.time.periods import read_periods
from epitide.ingest.values import overlaps
from epitide.ingest.wording import Notes, names

UNIT_NAMES = ("unit", "units", "unite", "unidad", "einheit", "scale", "escala", "status")


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows that share a series, period and release are parts: counts to add, or samples.

    Attributes:
        value: The column to analyse.
        numbers: Each row's, in that column.
        labels: What the indicator columns call the measure.
        are_shared: Whether any rows may be such parts.
        added_over: The columns that tell the parts apart.
        first_zero_day: The earliest day with a zero in a column, in any row of the file.
    """

    dated: DatedRows
    value: Column
    numbers: Floats
    kind: Kind
    places: Places
    timeline: Timeline
    labels: list[str]
    are_shared: bool
    added_over: list[str]
    first_zero_day: Callable[[Column], float]

    @property
    def table(self) -> Table:
        return self.dated.table

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.places.labels), self.timeline.length

    @property
    def period(self) -> Ints:
        """Each row's position on the timeline."""
        days = Lookup.of([self.dated.days])
        return days.mapping(self.timeline.positions(days.numbers).astype(np.int32))(self.dated.days)

    @cached_property
    def _cell(self) -> Ints:
        cell = self.period
        cell += self.places.index * self.timeline.length
        return cell

    def name_of(self, column: Column) -> str:
        return " ".join([column.name, *self.labels])

    def grid(self, numbers: Floats, kind: Kind = "count") -> Floats:
        """By series and period: NaN where there is no row, or any part is unknown."""
        sums = np.full(self.shape[0] * self.shape[1], np.nan)
        sums[self._cell] = numbers
        if self.are_shared:
            rows = np.bincount(self._cell, minlength=len(sums))
            parts = 1 if kind == "count" else rows.clip(1)
            sums = np.where(rows > 0, np.bincount(self._cell, numbers, len(sums)) / parts, np.nan)
        return sums.reshape(self.shape)


def read_rows(
    table: Table, whole: Table, options: ReadOptions, taken: set[str], notes: Notes
) -> Rows:
    """`whole` is the table before --where; `taken` names the columns that flags have claimed."""
    dated = date_rows(table, options, taken, notes)
    taken = taken | {*dated.columns, dated.version or ""}
    fields = (c if c.name in dated.columns else respelled(c, notes) for c in dated.table.fields)
    dated = replace(dated, table=replace(dated.table, fields=tuple(fields)))
    dated = triangles.with_delays(dated, whole, options, taken, notes)
    taken.add(dated.version or "")
    dated, by, advice = heads.unfolded(dated, options, taken, notes)
    value = _value_column(dated, options, taken, advice, notes).name
    if options.as_of is None:
        dated = without_future(dated, dated.table.column(value), notes)
    taken.add(value)
    columns = series_columns(dated.table, options, taken, dated.moments, by)
    located_by, grouped_by = ([column.name for column in part] for part in columns)
    taken |= {*located_by, *grouped_by}
    notes.insert(0, _sources(table, dated, value, located_by, grouped_by))

    def describe(table: Table) -> tuple[Places, Floats, list[str], Kind]:
        keys = ([table.column(name) for name in part] for part in (located_by, grouped_by))
        numbers = table.numbers(value)
        free = (column for column in table.fields if column.name not in taken)
        labels = [c.texts[0] for c in free if _says_what_is_measured(c) and not c.varies]
        kind = options.kind or measures.kind_of(table.column(value), numbers, labels)
        return read_places(table, *keys), numbers, labels, kind

    places, numbers, labels, kind = describe(dated.table)
    cell = groups(dated.moments, places.index)
    cells = Cells(dated.table, places.index, dated.days, cell, numbers, kind == "count")
    cells, added_over = select_rows(cells, taken, options, notes)
    if cells.rows is not None:
        dated = dated.take(cells.rows)
        places, numbers, labels, kind = describe(dated.table)
    name = " ".join([value, *labels])
    single = overlaps.counted_once(dated, dated.table.column(value), name, kind, options, notes)
    if single is not dated:
        dated = single
        places, numbers, labels, kind = describe(dated.table)
    column, timeline = dated.table.column(value), dated.timeline()
    measures.check_range(dated.table, column, numbers, kind)
    check_limit(table.name, "values", len(places.labels) * timeline.length)
    first_zero_day = partial(_first_zero_day, dated, whole, options)
    return Rows(
        dated,
        column,
        numbers,
        kind,
        places,
        timeline,
        labels,
        cells.are_shared,
        added_over,
        first_zero_day,
    )


def _value_column(
    dated: DatedRows, options: ReadOptions, taken: set[str], advice: str, notes: Notes
) -> Column:
    if options.value:
        return dated.table.column(options.value, "--value")
    candidates = measures.measure_columns(dated.table, taken, dated.moments)
    points = measures.value_points(candidates, dated.cadence is Cadence.DAY)
    value = measures.choose_value(dated.table, points, advice)
    if others := sorted(set(points) - {value}, key=lambda c: (-points[c], c.name)):
        notes.inferred(f"--value can choose another column: {names((c.name for c in others), 6)}.")
    return value


def _first_zero_day(dated: DatedRows, whole: Table, options: ReadOptions, column: Column) -> float:
    days = dated.days
    if whole.height > dated.table.height and (wider := whole.get(column.name)):
        with suppress(InputError):
            dates = replace(options, date=dated.columns[-1])
            days, column = read_periods(whole, dates, set(), Notes()).days, wider
    is_zero = (column.pool.with_point[column.codes] == 0) & (days > NO_DAY)
    return days[is_zero].min() if is_zero.any() else np.inf


def _sources(
    table: Table, dated: DatedRows, value: str, located_by: list[str], grouped_by: list[str]
) -> Note:
    def titles(columns: Sequence[str]) -> str:
        return " with ".join(
            (dated.table.get(name) or table.column(name)).title for name in columns
        )

    where = f"places from {titles(located_by)}" if located_by else "there is one place"
    text = f"Values come from {titles([value])}, dates from {titles(dated.columns)}, and {where}."
    if grouped_by:
        text += f" Each group in {titles(grouped_by)} is a series of its own."
    return Note("inferred", text)


def _says_what_is_measured(column: Column) -> bool:
    is_unit = fold(column.name) in UNIT_NAMES or column.meaning.has("level")
    return column.meaning.has("indicator") or (is_unit and names_measure(column.texts[0]))
