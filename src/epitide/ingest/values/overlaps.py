"""Counts in which one person appears on several dates: rolling sums and means."""

import re
from dataclasses import replace

import numpy as np

from epitide.core.cadence import Cadence
from epitide.core.errors import InputError
from epitide.core.read_options import ReadOptions
from epitide.core.signal import Kind
from epitide.ingest.roles.measures import EVENTS
from epitide.ingest.text.cells import Column, group_count
from epitide.ingest.text.topics import is_stock, window_days
from epitide.ingest.text.vocabulary import meaning, spaced
from epitide.ingest.time.dated_rows import DatedRows
from epitide.ingest.wording import Notes, flag

MEANS = r"avg|average|mean|media|moyenne|promedio|mittel|smooth|\b(ma|dav)\b"


def counted_once(
    rows: DatedRows, column: Column, name: str, kind: Kind, options: ReadOptions, notes: Notes
) -> DatedRows:
    """Of rolling weekly sums, one a week. `name` is the column's, with any indicator's."""
    window = window_days(name)
    if not window or rows.cadence is not Cadence.DAY or meaning(name).has("cumulative"):
        return rows
    days = rows.days[column.filled]
    if not len(days) or group_count(days) <= np.ptp(days) / 2 + 1:
        return rows
    if kind != "count" or re.search(MEANS, spaced(name)):
        notes.warning(f"Each value in {column.title} covers several days, so changes show late.")
        return rows
    if window != 7 or _is_asked_for(options):
        finding = (
            f"values in {column.title} look like rolling sums over {window} days, not new counts, "
            "which Rt needs."
        )
        if not _is_asked_for(options):
            raise InputError(
                f"{rows.table.name}: the {finding} Get a file of new counts, or pass "
                f"{flag('value', column.name)} to analyse them as they are."
            )
        notes.warning(f"The {finding}")
        return rows
    notes.inferred(
        f"The values in {column.title} are rolling weekly sums, so every seventh is used, as "
        f"weekly data; {flag('value', column.name)} uses them all."
    )
    # Every seventh value of a daily count beside them would not be its week's.
    daily = [c for c in rows.table.fields if c is not column and _is_daily_count(c)]
    table = replace(rows.table, fields=tuple(c for c in rows.table.fields if c not in daily))
    weekly = replace(rows, table=table, cadence=Cadence.WEEK)
    return weekly.take((days.max() - rows.days) % 7 == 0)


def _is_daily_count(column: Column) -> bool:
    name = column.meaning
    is_level = name.has("cumulative", "total") or is_stock(column.name)
    return (
        name.has(*EVENTS)
        and bool(column.number_share)
        and not (is_level or window_days(column.name))
    )


def _is_asked_for(options: ReadOptions) -> bool:
    return options.value is not None or options.cumulative is not None
