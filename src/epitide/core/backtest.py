"""Past forecasts, what then happened, and how they scored."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.display import Plottable
from epitide.core.errors import InputError
from epitide.core.grid import by_level
from epitide.core.levels import HUB_LEVELS
from epitide.core.surveillance import Note, Surveillance

if TYPE_CHECKING:
    import polars as pl

TASK = ("reference_date", "location", "horizon")
SCORES = (
    *("wis", "dispersion", "overprediction", "underprediction", "wis_log", "crps"),
    *("mae", "squared_error", "mape", "coverage_50", "coverage_95"),
)


@dataclass(frozen=True, eq=False)
class BacktestTables:
    """A backtest's rows, with each series' label as its `location`.

    Attributes:
        quantiles: One row a task, whose `value` is an array over the hub levels.
        week_scores: For daily data, as `scores` but of whole weeks, which `horizon` then counts.
    """

    quantiles: pl.DataFrame
    scores: pl.DataFrame
    peaks: pl.DataFrame
    failures: pl.DataFrame
    week_scores: pl.DataFrame | None = None

    def forecasts(self, levels: Floats = HUB_LEVELS, model: str | None = None) -> pl.DataFrame:
        """One row for each task and hub level wanted. It is large, and so made only when asked."""
        tasks = self.quantiles if model is None else self.quantiles.filter(model=model)
        values = tasks["value"].to_numpy()[:, np.isin(HUB_LEVELS, levels)]
        return by_level(tasks.drop("value"), levels, values)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Backtest(Plottable):
    """The tables of a rolling-origin backtest. Any group columns follow `location`.

    Attributes:
        truth: The data that were scored against.
        reference_model: What skill is measured against.
    """

    truth: Surveillance
    tables: BacktestTables
    reference_model: str
    notes: tuple[Note, ...] = ()

    @property
    def forecasts(self) -> pl.DataFrame:
        """`model, reference_date, location, date, horizon, quantile, value`."""
        return self.truth.keyed(self.tables.forecasts())

    @property
    def scores(self) -> pl.DataFrame:
        """`model, reference_date, location, date, horizon, observed` and `SCORES`."""
        return self.truth.keyed(self.tables.scores)

    @property
    def peaks(self) -> pl.DataFrame:
        """`model, reference_date, location, peak_timing_error, peak_height_error`: forecast minus
        truth, for the highest period within the horizon.
        """
        return self.truth.keyed(self.tables.peaks)

    @property
    def failures(self) -> pl.DataFrame:
        """`model, reference_date, location, reason`."""
        return self.truth.keyed(self.tables.failures)

    def by_week(self) -> Self:
        """For daily data, the backtest whose scores are of 7-day totals (of means, unless the
        values are new counts). A horizon of under a week is one block. Other data are unchanged.
        """
        weeks = self.tables.week_scores
        return self if weeks is None else replace(self, tables=replace(self.tables, scores=weeks))

    def labelled(self) -> Self:
        """With no group columns: `location` is the series' label, as in `truth.locations`."""
        return replace(self, truth=replace(self.truth, grouping=None))

    def summary(self, *by: str) -> pl.DataFrame:
        """Mean scores for each model: overall, or by `"horizon"`, `"location"` or a group column.

        `relative_wis` and `relative_wis_log` divide by the reference model's score on the tasks
        that both forecast, so below 1 is better. Totals count only in a summary by location.
        """
        import polars as pl

        counted = pl.lit(True)
        if "location" not in by and len(self.truth.totals) < len(self.truth.locations):
            counted = ~pl.col("location").is_in(sorted(self.truth.totals))
        scores = self.tables.scores.filter(counted)
        reference = scores.filter(model=self.reference_model).select(*TASK, "wis", "wis_log")
        compared = self.truth.keyed(
            scores.join(reference, on=TASK, how="left", suffix="_reference", maintain_order="left")
        )
        columns = compared.columns
        if unknown := [name for name in by if name not in columns]:
            raise InputError(f"Cannot summarise by {unknown[0]!r}. Give horizon or location.")
        series = columns[columns.index("location") : columns.index("date")]
        keys = list(
            dict.fromkeys(k for name in by for k in (series if name == "location" else [name]))
        )
        shared = pl.col("wis_reference").is_not_null()
        table = (
            compared.group_by("model", *keys, maintain_order=True)
            .agg(
                pl.len().alias("tasks"),
                shared.sum().alias("shared_tasks"),
                *(
                    (pl.col(name).filter(shared).sum() / pl.col(f"{name}_reference").sum())
                    .fill_nan(None)
                    .alias(f"relative_{name}")
                    for name in ("wis", "wis_log")
                ),
                pl.col(*SCORES).mean(),
            )
            .with_columns(pl.col("squared_error").sqrt())
            .rename({"squared_error": "rmse"})
        )
        peaks = self.truth.keyed(self.tables.peaks.filter(counted))
        if not set(keys) <= set(peaks.columns):
            return table
        errors = pl.col("peak_timing_error", "peak_height_error")
        peaks = peaks.group_by("model", *keys).agg(errors.abs().mean())
        return table.join(peaks, on=["model", *keys], how="left", maintain_order="left")

    def to_frame(self) -> pl.DataFrame:
        """The scores, one row a model and task."""
        return self.scores

    def __repr__(self) -> str:
        origins = self.tables.scores["reference_date"].n_unique()
        return f"<Backtest of {origins} origins>\n{self.summary()}"
