"""A backtest's tables, built once from the arrays of all its origins.

Whoever hands out the origins does this alone, so it is kept to a few whole-array steps.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from epitide.core.arrays import Ints
from epitide.core.backtest import BacktestTables
from epitide.core.levels import HUB_LEVELS
from epitide.evaluate.origin import MEASURES, OriginResult, Plan

PEAK_ERRORS = ("peak_timing_error", "peak_height_error")


def tables_of(plan: Plan, results: Sequence[OriginResult]) -> BacktestTables:
    """`results` are in the order of the plan's origins."""
    days, week = _days(plan, results), plan.week_days

    def beside(tasks: pl.DataFrame, field: str, names: Sequence[str]) -> pl.DataFrame:
        stacked = np.stack([getattr(result, field).swapaxes(0, 1) for result in results], axis=1)
        columns = zip(names, stacked.reshape(len(names), -1), strict=True)
        return tasks.hstack([pl.Series(name, cells, nan_to_null=True) for name, cells in columns])

    tasks, week_scores = _tasks(plan, days), None
    if week:
        weeks = _tasks(plan, days[:, week - 1 :: week])
        week_scores = beside(weeks, "week_scores", MEASURES).drop_nulls("wis")
    peaks = beside(_tasks(plan, days[:, :1]), "peak_errors", PEAK_ERRORS)
    quantiles = np.stack([result.quantiles for result in results]).reshape(-1, len(HUB_LEVELS))
    values = pl.Series("value", quantiles.ravel()).reshape(quantiles.shape)
    return BacktestTables(
        quantiles=tasks.hstack([values]).filter(np.isfinite(quantiles[:, 0])),
        scores=beside(tasks, "scores", MEASURES).drop_nulls("wis"),
        peaks=peaks.drop("date", "horizon").drop_nulls(),
        failures=_failures(plan, results),
        week_scores=week_scores,
    )


def unscored_values(plan: Plan, results: Sequence[OriginResult]) -> int:
    """How many forecast values fall within the truth's dates, yet have no outcome there."""
    due = _days(plan, results) <= plan.truth.timeline.last_day
    given = np.stack([np.isfinite(result.quantiles[..., 0]).any(axis=0) for result in results])
    wis = MEASURES.index("wis")
    scored = np.stack([np.isfinite(result.scores[:, wis]).any(axis=0) for result in results])
    return int((due[:, None] & given & ~scored).sum())


def _days(plan: Plan, results: Sequence[OriginResult]) -> Ints:
    """`[origin, horizon]`."""
    first_days = np.array([result.first_day for result in results])
    return plan.data.timeline.cadence.shift(first_days[:, None], np.arange(plan.horizon))


def _tasks(plan: Plan, days: Ints) -> pl.DataFrame:
    """A row for each cell of `[origin, model, location, horizon]` arrays."""
    data = plan.data
    shape = (len(days), len(plan.models), len(data.locations), days.shape[1])
    origin, model, place, step = np.indices(shape, np.uint32).reshape(4, -1)
    return pl.DataFrame(
        [
            pl.Series("model", [model.name for model in plan.models]).gather(model),
            data.timeline.column(np.asarray(plan.origins)[origin], "reference_date"),
            pl.Series("location", data.locations, pl.String).gather(place),
            data.timeline.column(days[origin, step]),
            pl.Series("horizon", step + 1, pl.Int64),
        ]
    )


def _failures(plan: Plan, results: Sequence[OriginResult]) -> pl.DataFrame:
    rows = [failure for result in results for failure in result.failures]
    table = pl.DataFrame(
        rows, dict.fromkeys(("model", "location", "reason"), pl.String), orient="row"
    )
    origins = np.repeat(plan.origins, [len(result.failures) for result in results])
    return table.insert_column(1, plan.data.timeline.column(origins, "reference_date"))
