"""Keeping the counts that a line list's curves hide out of the rest of the report."""

from dataclasses import replace

import numpy as np
import polars as pl

from epitide.core.grid import long_frame
from epitide.core.signal import Signal
from epitide.core.surveillance import Surveillance
from epitide.output.report.findings import Findings


def without_small_counts(summary: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The summary, blank for a last or highest week that its place's curve hides."""
    if findings.cases is None or findings.curves is None:
        return summary
    timeline, hidden = findings.data.timeline, findings.curves.hidden

    def is_hidden(dates: str) -> pl.Series:
        days = summary[dates].cast(pl.Int64).fill_null(timeline.last_day).to_numpy()
        return pl.Series(hidden[np.arange(len(hidden)), timeline.positions(days)])

    smallest, reported = findings.cases.smallest_cell, summary["last_week_reported"]
    blanks = {"^last_week.*$": is_hidden("last_week_date") | (reported < smallest)}
    if "highest_week" in summary:
        blanks["^highest_week.*$"] = is_hidden("highest_week")
    if "imported_share" in summary:
        imported = (summary["imported_share"] * reported).round()
        is_small = (imported < smallest) | (reported - imported < smallest)
        blanks["imported_share"] = is_small | blanks["^last_week.*$"]
    return summary.with_columns(
        pl.when(~rows).then(pl.col(names)).name.keep() for names, rows in blanks.items()
    )


def without_altered(table: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The rows, by `location` and `date` or `day`, whose counts the curves show as they are."""
    if findings.curves is None:
        return table
    data = findings.data
    cells = long_frame(data.locations, data.timeline, {"altered": findings.curves.altered})
    cells = cells.filter("altered").with_columns(day=pl.col("date").cast(pl.Int64))
    keys = ["location", "day" if "day" in table else "date"]
    return table.join(cells, on=keys, how="anti", maintain_order="left")


def shown_truth(truth: Surveillance, findings: Findings) -> Surveillance:
    """A backtest's outcomes, as the curves show them."""
    if findings.curves is None:
        return truth
    shown = findings.shown
    row_of = {label: row for row, label in enumerate(shown.locations)}
    values = shown.signal.as_reported[[row_of[label] for label in truth.locations]]
    values = np.where(np.isnan(truth.values), np.nan, values)
    return replace(truth, signal=Signal(truth.signal.name, values))
