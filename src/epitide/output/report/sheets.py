"""A report's CSV files."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl

from epitide.core.backtest import Backtest
from epitide.core.levels import BAND_LEVELS
from epitide.output.labels import week_or_month
from epitide.output.report.digest import Digest
from epitide.output.report.findings import Findings
from epitide.output.report.small_counts import without_altered

# The prefix keeps these clear of the user's own data.csv or forecast.csv in the same folder.
CONTENTS = {
    "report_summary.csv": "Each place's headline, verdict, Rt, next week and peak outlook",
    "report_changes.csv": "Each place's verdict and Rt in the previous report and in this one",
    "report_revisions.csv": "Values that differ from those in the previous report",
    "report_previous_forecast.csv": "The previous report's forecast, and what came",
    "report_data.csv": "Each period as the file gave it and after repair",
    "report_repairs.csv": "Each changed value: place, date, before, after and why",
    "report_rt.csv": "Rt and the growth rate in every period",
    "report_rt_cori.csv": "The sliding-window Rt",
    "report_change_points.csv": "Sudden changes in Rt",
    "report_growth.csv": "The growth rate in every period",
    "report_forecast.csv": "The forecast at 23 quantiles",
    "report_forecast_weeks.csv": "The forecast for whole weeks",
    "report_threshold.csv": "The chance of being above the threshold in each period, and by then",
    "report_scenario.csv": "The forecast under the plan, beside the median with no change",
    "report_scenario_impact.csv": "What the plan averts, and how it moves the peak",
    "report_rates.csv": "Rates, compartments and channels",
    "report_case_totals.csv": "Cases by classification and outcome",
    "report_case_age_sex.csv": "Cases by age and sex; a hidden count is blank",
    "report_case_curves.csv": "The curve by each trait of the cases",
    "report_attack_rates.csv": "Cases per 100,000 people",
    "report_delays.csv": "Delays, the fatality ratio and the chance that the outbreak is over",
    "report_backtest.csv": "Backtest scores: overall, by how far ahead and by place",
    "report_backtest_forecasts.csv": "The past forecasts, and what happened",
    "report_failures.csv": "Places that a model could not serve, and why",
    "report_notes.csv": "Data notes and assumptions",
}
CORI_COLUMNS = ("median", "lower_95", "upper_95", "status")
SIGNIFICANT_DIGITS = 5
EXACT_COLUMNS = (
    *("population", "observed", "before", "now", "revised_by"),
    *("last_week", "last_week_reported", "highest_week_value"),
)

Tables = Iterator[tuple[str, pl.DataFrame | None]]


def sheets(digest: Digest) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each file that has something to hold. They come one at a time, since some are large."""
    for name, table in chain(_results(digest), _of_cases(digest.findings), _of_changes(digest)):
        if table is not None and table.height:
            yield f"report_{name}.csv", _rounded(table)


def _results(digest: Digest) -> Tables:
    findings = digest.findings
    data, trend, forecast = findings.shown, findings.trend, findings.forecast
    yield "summary", data.keyed(digest.summary)
    # Where the estimates keep to the newest periods of a very large file, so does this table.
    length = data.timeline.length
    covered = length if trend is None else trend.data.timeline.length
    yield "data", data.of_periods(length - covered, length).to_frame()
    if (reasons := data.signal.reasons) is not None and reasons.any():
        repaired = data.of_locations(np.flatnonzero(reasons.any(axis=1)))
        yield "repairs", repaired.to_frame().drop_nulls("repair")
    yield "notes", _notes(findings)
    schema = {"location": pl.String, "missing": pl.String, "reason": pl.String}
    yield "failures", data.keyed(pl.DataFrame(findings.failures(), schema, orient="row"))
    if trend is not None:
        yield "rt" if findings.rt else "growth", trend.to_frame()
    if findings.rt is not None:
        yield "change_points", findings.rt.change_points_frame()
    if findings.cori is not None:
        cori = findings.cori.to_frame()
        yield "rt_cori", cori.select(*cori.columns[: cori.columns.index("date") + 1], *CORI_COLUMNS)
    if forecast is not None and digest.weekly_forecast is not None:
        yield "forecast", forecast.to_frame()
        yield "forecast_weeks", digest.weekly_forecast.summary()
        if digest.exceedance is not None:
            yield "threshold", data.keyed(digest.exceedance)
        if findings.backtest is not None:
            yield "backtest", data.keyed(_skill(digest))
            yield (
                "backtest_forecasts",
                data.keyed(_past(findings, findings.backtest, forecast.model)),
            )
    if findings.scenario is not None:
        yield "scenario", findings.scenario.summary()
        yield "scenario_impact", findings.scenario.impact()
    if findings.rates:
        named = (each.to_frame().with_columns(model=pl.lit(each.model)) for each in findings.rates)
        yield "rates", pl.concat(named)


def _of_cases(findings: Findings) -> Tables:
    cases, delays = findings.cases, findings.delays
    if cases is None or delays is None:
        return
    curves = [curve.with_columns(trait=pl.lit(name)) for name, curve in cases.curves.items()]
    yield "case_totals", cases.totals
    yield "case_age_sex", cases.age_sex
    yield "case_curves", pl.concat(curves) if curves else None
    yield "attack_rates", cases.attack_rates
    yield "delays", delays.to_frame()


def _of_changes(digest: Digest) -> Tables:
    if (changes := digest.changes) is None:
        return
    keyed = digest.findings.data.keyed
    # A place that has since gone has no known groups to be split into.
    yield "changes", keyed(changes.places.drop_nulls("verdict"))
    yield "revisions", keyed(changes.revisions)
    yield "previous_forecast", keyed(changes.outcomes)


def _notes(findings: Findings) -> pl.DataFrame:
    rows = [(note.topic, note.text) for note in findings.all_notes() + findings.backtest_notes()]
    rows += [("omitted", f"{part}: {reason}") for part, reason in findings.omitted.items()]
    return pl.DataFrame([*rows, ("command", findings.command)], ["topic", "note"], orient="row")


def _skill(digest: Digest) -> pl.DataFrame:
    parts = (digest.skill(*by) for by in ((), ("horizon",), ("location",)))
    ahead = f"{week_or_month(digest.findings.data.timeline)[0]}s_ahead"
    table = pl.concat(parts, how="diagonal").rename({"horizon": ahead})
    keys = ("model", "location", ahead)
    return table.select(*keys, pl.exclude(*keys))


def _past(findings: Findings, backtest: Backtest, model: str) -> pl.DataFrame:
    keys = ["model", "reference_date", "location", "date"]
    observed = without_altered(backtest.tables.scores.select(*keys, "observed"), findings)
    made = backtest.tables.forecasts(BAND_LEVELS, model)
    return made.join(observed, on=keys, how="left", maintain_order="left")


def _rounded(table: pl.DataFrame) -> pl.DataFrame:
    """Estimates lose their noise digits. The data's own columns stay exact, so totals match."""
    estimates = pl.selectors.float() - pl.selectors.by_name(*EXACT_COLUMNS, require_all=False)
    exact = "reported" in table.columns
    return table if exact else table.with_columns(estimates.round_sig_figs(SIGNIFICANT_DIGITS))
