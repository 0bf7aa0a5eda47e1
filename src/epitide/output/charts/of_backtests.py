"""Past forecasts, drawn over what then happened."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from epitide.core.backtest import Backtest
from epitide.core.levels import BAND_LEVELS
from epitide.core.surveillance import Surveillance
from epitide.output.charts.chart import Chart, Part
from epitide.output.charts.fans import FORECAST, fan
from epitide.output.charts.keys import Key
from epitide.output.charts.of_counts import value_chart

LEAD_IN_PERIODS, LEAD_IN_DAYS = 4, 14


def past_forecasts(backtest: Backtest, model: str) -> Mapping[str, list[Part]]:
    """For each place, one model's forecasts: as many as fit side by side, newest first."""
    made = backtest.tables.forecasts(BAND_LEVELS, model).with_columns(pl.col("date").cast(pl.Int64))
    spans = made.group_by("reference_date").agg(
        first=pl.col("date").min(), last=pl.col("date").max()
    )
    played_out = spans.filter(pl.col("last") <= backtest.truth.timeline.last_day)
    spans = spans if played_out.is_empty() else played_out
    kept, edge = [], np.inf
    for origin, first, last in spans.sort("first", descending=True).iter_rows():
        if last < edge:
            kept.append(origin)
            edge = first
    fans = (
        made.filter(pl.col("reference_date").is_in(kept))
        .sort("reference_date", "quantile", "date")
        .group_by("location", "reference_date", maintain_order=True)
        .agg(pl.col("date").unique(maintain_order=True), "value")
    )
    parts: dict[str, list[Part]] = {}
    for location, _, days, values in fans.iter_rows():
        bands = np.array(values, float).reshape(len(BAND_LEVELS), -1)
        parts.setdefault(location, []).extend(fan(FORECAST, np.array(days), bands))
    return parts


def past_chart(
    truth: Surveillance, row: int, forecasts: Iterable[Part], model: str | None = None
) -> Chart:
    """The chart of one place's parts from `past_forecasts`."""
    timeline = truth.timeline
    parts = [*forecasts, Part(Key.HAPPENED, timeline.days, truth.signal.as_reported[row])]
    chart = value_chart("Past forecasts" + (f" by {model}" if model else ""), truth, row, parts)
    if len(parts) == 1:
        return chart
    lead_in = max(LEAD_IN_PERIODS, timeline.cadence.periods_in(LEAD_IN_DAYS))
    return chart.since(timeline.day_at(int(timeline.positions(parts[0].days[0])) - lead_in))
