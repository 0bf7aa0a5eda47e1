"""The report's charts, packed for the page."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from epitide.core.cadence import Cadence
from epitide.core.estimate import ChangePoint, Estimate, RtEstimate
from epitide.core.levels import BAND_LEVELS
from epitide.core.timeline import Timeline
from epitide.output.charts import of_backtests, of_cases, of_counts, of_estimates
from epitide.output.charts.chart import Chart, Part
from epitide.output.charts.keys import Key
from epitide.output.labels import quantity_label
from epitide.output.report.findings import Findings
from epitide.output.report.small_counts import shown_truth

# About 3 MB of the page. Past it the charts leave out the oldest periods.
MOST_CHART_NUMBERS = 420_000
LEAST_CHART_PERIODS = {Cadence.DAY: 56, Cadence.WEEK: 26, Cadence.MONTH: 24}

Packed = dict[str, Any]


def packed(chart: Chart, ranges: Mapping[str, int] | None = None) -> Packed:
    """The chart's `rows`, its `views` by range, and the name of the `drawing` that it needs."""
    starts = ranges or {"all": None}
    shown = {name: chart.since(day) for name, day in starts.items()}
    return {
        "drawing": drawing_name(chart.timeline),
        "rows": shown["all"].rows(),
        "views": {name: cut.view() for name, cut in shown.items()},
    }


def drawing_name(timeline: Timeline) -> str:
    return timeline.unit if timeline.dated else f"numbered {timeline.unit}"


def shown_rates(rates: Estimate) -> dict[str, str]:
    """The caption of each quantity that the page draws.

    A model's own effective R is not among them: beside Rt it would be a second answer to one
    question.
    """
    meanings = {name: quantity_label(name, rates).meaning for name in rates.quantities}
    return {name: meaning for name, meaning in meanings.items() if meaning}


def chart_ranges(findings: Findings) -> dict[str, int]:
    """The first day of each range that a reader can choose, the default first."""
    data, timeline = findings.data, findings.data.timeline
    bands = sum(len(shown_rates(rates)) for rates in findings.rates)
    per_period = len(data.locations) * (9 + 3 * bands + len(data.signals))
    periods = max(MOST_CHART_NUMBERS // per_period, LEAST_CHART_PERIODS[timeline.cadence])
    start = timeline.day_at(max(timeline.length - periods, 0))
    recent = of_counts.recent_start(timeline)
    return {"recent": recent, "all": start} if recent > start else {"all": start}


def report_charts(findings: Findings) -> dict[str, Packed]:
    """The charts that belong to no one place, by slot."""
    cases, delays = findings.cases, findings.delays
    if cases is None or delays is None:
        return {}
    traits = (trait for trait, curve in cases.curves.items() if curve.height)
    charts = {
        f"stack:{trait}": of_cases.stacked_chart(findings.data, cases, trait) for trait in traits
    }
    charts |= {f"delay:{at}": chart for at, chart in enumerate(of_cases.delay_charts(delays))}
    return {slot: packed(chart) for slot, chart in charts.items()}


class PlaceCharts:
    """What the charts of all places share, worked out once."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.ranges = chart_ranges(findings)
        data, forecast, backtest = findings.shown, findings.forecast, findings.backtest
        # One more cycle lets the 7-day average start at the chart's edge.
        first = data.timeline.periods_until(self.ranges["all"]) - data.timeline.cadence.cycle
        self.data = data.of_periods(max(first, 0), data.timeline.length)
        self.fans = None if forecast is None else forecast.quantiles(BAND_LEVELS)
        self.rates = [(rates, shown_rates(rates)) for rates in findings.rates]
        self.truth = backtest and shown_truth(backtest.truth, findings)
        self.past, self.earlier = {}, {}
        if backtest is not None and forecast is not None:
            self.past = of_backtests.past_forecasts(backtest, forecast.model)
        if findings.previous is not None:
            lines = findings.previous.periods.group_by("location").agg("day", "median")
            self.earlier = {
                location: [Part(Key.LAST_FORECAST, np.array(days), np.array(medians, float))]
                for location, days, medians in lines.iter_rows()
            }

    def of_place(self, row: int, changes: list[ChangePoint]) -> dict[str, Packed]:
        """By the slot of the page that each fills."""
        findings, truth = self.findings, self.truth
        location = self.data.locations[row]
        fan = None if self.fans is None else self.fans[:, row]
        threshold = of_counts.threshold_line(findings.forecast, row) if findings.forecast else []
        overlays = [*threshold, *self.earlier.get(location, ())]
        curve = of_counts.curve_chart(self.data, row, fan, overlays)
        # Charts that lie one above another share their dates.
        charts = {"curve": curve} | {
            slot: replace(chart, timeline=curve.timeline)
            for slot, chart in self._trend(row, changes).items()
        }
        for rates, names in self.rates:
            for name in names:
                charts[f"{rates.model}:{name}"] = of_estimates.quantity_chart(rates, name, row)
        slots = {slot: packed(chart, self.ranges) for slot, chart in charts.items()}
        if any(location in signal.locations for signal in self.data.signals.values()):
            since = next(iter(self.ranges.values()))
            together = of_counts.signals_chart(self.data, row, since)
            slots["signals"] = packed(together, {"all": since})
        if (scenario := findings.scenario) is not None and location not in scenario.failures:
            shown = replace(scenario, data=findings.shown)
            slots["scenario"] = packed(of_counts.scenario_chart(shown, row))
        if truth is not None and location in self.past:
            truth_row = truth.locations.index(location)
            slots["past"] = packed(of_backtests.past_chart(truth, truth_row, self.past[location]))
        return {slot: chart for slot, chart in slots.items() if chart["rows"]}

    def _trend(self, row: int, changes: list[ChangePoint]) -> dict[str, Chart]:
        trend = self.findings.trend
        if trend is None:
            return {}
        if not isinstance(trend, RtEstimate):
            return {"trend": of_estimates.growth_chart(trend, row)}
        charts = {"trend": of_estimates.rt_chart(trend, row, changes, self.findings.cori)}
        if "infections" in trend.quantities:
            charts["infections"] = of_estimates.infections_chart(trend, row)
        return charts
