"""The report's own numbers, worked out once for the page and for the CSV files."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from epitide.core.arrays import Floats
from epitide.core.backtest import Backtest
from epitide.core.forecast import Forecast
from epitide.core.levels import BAND_LEVELS, BAND_ROWS
from epitide.core.signal import Signal
from epitide.core.surveillance import Surveillance
from epitide.output.labels import place_name
from epitide.output.outlook import (
    WAVE_FACTOR,
    by_week,
    forecast_by_week,
    last_week_table,
    peak_table,
)
from epitide.output.report import story
from epitide.output.report.changes import Changes, changes_since
from epitide.output.report.findings import Findings
from epitide.output.report.small_counts import without_small_counts
from epitide.output.report.verdicts import RISING, Verdict, verdict_table
from epitide.output.report.wording import Voice

WITHOUT_WAVE = (Verdict.TOO_FEW_CASES, Verdict.NO_RECENT_CASES, Verdict.NO_RECENT_DATA)


@dataclass(frozen=True, eq=False, repr=False)
class Digest:
    """Its tables go by the labels of `Surveillance.locations`. Its weeks are months if need be."""

    findings: Findings

    @cached_property
    def voice(self) -> Voice:
        return Voice(self.findings.data)

    @cached_property
    def weekly_forecast(self) -> Forecast | None:
        return self.findings.forecast and forecast_by_week(self.findings.forecast)

    @cached_property
    def weekly_data(self) -> Surveillance:
        weekly = self.weekly_forecast
        if weekly is None or self.findings.curves is not None:
            return by_week(self.findings.shown)
        return weekly.data

    @cached_property
    def weekly_bands(self) -> Floats | None:
        """`[level, location, week]` at `BAND_LEVELS`."""
        return self.weekly_forecast and self.weekly_forecast.quantiles(BAND_LEVELS)

    @cached_property
    def summary(self) -> pl.DataFrame:
        """One row a place, in the data's order: verdict, last and next week, peak and headline."""
        findings, data = self.findings, self.findings.data
        names = [place_name(data, row) for row in range(len(data.locations))]
        table = pl.DataFrame({"location": data.locations, "name": names})
        verdicts = verdict_table(data, findings.case_trend or findings.trend, findings.rt)
        table = table.hstack(verdicts).hstack(last_week_table(data))
        if (imported := data.companions.get("imported")) is not None:
            table = table.with_columns(imported_share=_share_of_last_week(imported, data))
        if self.weekly_forecast is not None and self.weekly_bands is not None:
            table = _with_outlook(table, self.weekly_forecast, self.weekly_bands)
        if self.exceedance is not None:
            table = table.join(_passing(self.exceedance), "location", "left", maintain_order="left")
        questions = [data.open_questions.get(location) for location in data.locations]
        table = table.with_columns(open_question=pl.Series(questions, dtype=pl.String))
        table = without_small_counts(table, findings)
        headlines = [self._headline(row, at) for at, row in enumerate(table.rows(named=True))]
        return table.with_columns(headline=pl.Series(headlines))

    @cached_property
    def exceedance(self) -> pl.DataFrame | None:
        forecast = self.findings.forecast
        if forecast is None or forecast.threshold is None:
            return None
        return replace(forecast, data=replace(forecast.data, grouping=None)).exceedance()

    @cached_property
    def impact(self) -> pl.DataFrame | None:
        scenario = self.findings.scenario
        return scenario and replace(scenario, data=replace(scenario.data, grouping=None)).impact()

    @cached_property
    def changes(self) -> Changes | None:
        previous = self.findings.previous
        return previous and changes_since(previous, self.findings, self.summary)

    @cached_property
    def backtest(self) -> Backtest | None:
        """Scored as the headline counts: by whole weeks."""
        return self.findings.backtest and self.findings.backtest.labelled().by_week()

    def skill(self, *by: str) -> pl.DataFrame:
        """The forecast model's backtest scores: overall, by `location` or by `horizon`."""
        if self.backtest is None or self.findings.forecast is None:
            return pl.DataFrame()
        return self.backtest.summary(*by).filter(model=self.findings.forecast.model)

    def _headline(self, summary: story.Row, row: int) -> str:
        later = None
        weekly = self.weekly_forecast
        if weekly is not None and weekly.horizon > 1 and self.weekly_bands is not None:
            timeline = weekly.timeline
            week = min(story.OUTLOOK_WEEKS, timeline.length) - 1
            median = float(self.weekly_bands[BAND_ROWS["median"], row, week])
            later = timeline.label(timeline.day_at(week)), median
        sentence = story.headline(summary, self.voice, later)
        return " ".join([sentence, *story.about_imports(summary, self.voice)])


def _with_outlook(table: pl.DataFrame, weekly: Forecast, bands: Floats) -> pl.DataFrame:
    data, last_week = weekly.data, table["last_week"].to_numpy()
    next_week = {
        f"next_week_{level}".removesuffix("_median"): bands[row, :, 0]
        for level, row in BAND_ROWS.items()
    }
    # Each path goes on from its own draw of the last week, so it is compared with that draw.
    newest = data.timeline.label(data.timeline.last_day)
    is_newest = table["last_week_date"].eq_missing(newest).to_numpy()
    before = np.where(is_newest, weekly.recent_paths(1)[..., 0], last_week)
    # A tie counts half, so that a flat forecast of small counts leans neither way.
    next_week["p_next_week_higher"] = (1 + np.sign(weekly.paths[..., 0] - before).mean(axis=0)) / 2
    medians = bands[BAND_ROWS["median"]]
    outlooks = [
        story.outlook(verdict, last, ahead.tolist(), data.kind == "count")
        if np.isfinite(last + ahead[0])
        else None
        for verdict, last, ahead in zip(table["verdict"], last_week, medians, strict=True)
    ]
    turns = list(map(story.forecast_turn, table["verdict"], outlooks))
    words = [pl.Series("outlook", outlooks, pl.String), pl.Series("forecast_to", turns, pl.String)]
    peaks = peak_table(weekly, table["verdict"].is_in(RISING).to_numpy())
    table = table.hstack([*pl.DataFrame(next_week).fill_nan(None), *words, *peaks])
    curves = np.hstack([data.values, medians])
    flat = np.fmax.reduce(curves, axis=1) <= WAVE_FACTOR * np.fmin.reduce(curves, axis=1)
    verdict = table["verdict"]
    has_wave = ~(verdict.is_in(WITHOUT_WAVE) | (verdict == Verdict.UNCLEAR) & pl.Series(flat))
    return table.with_columns(pl.when(has_wave).then(pl.col(peaks.columns)).name.keep())


def _passing(exceedance: pl.DataFrame) -> pl.DataFrame:
    """The first period's threshold, the chance of ever passing it, and when that becomes even."""
    return exceedance.group_by("location").agg(
        threshold=pl.col("threshold").first(),
        p_threshold=pl.col("p_passed").last(),
        threshold_date=pl.col("date").filter(pl.col("p_passed") >= 0.5).first(),
    )


def _share_of_last_week(part: Signal, data: Surveillance) -> pl.Series:
    """Both as reported, over the days on which the whole is known."""
    whole = data.signal
    known = np.where(np.isnan(whole.values), np.nan, np.nan_to_num(part.as_reported))
    of_part = last_week_table(replace(data, signal=Signal(part.name, known, part.kind)))
    share = of_part["last_week"] / last_week_table(data)["last_week_reported"]
    return share.fill_nan(None).clip(0, 1)
