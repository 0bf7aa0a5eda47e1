"""What changed since an earlier report: verdicts, revised data, and how its forecast did."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from epitide.core.grid import long_frame
from epitide.core.surveillance import Surveillance
from epitide.core.timeline import Timeline
from epitide.numerics.series import right_aligned
from epitide.output.outlook import aggregated
from epitide.output.report.findings import Findings
from epitide.output.report.previous import Previous
from epitide.output.report.small_counts import without_altered

# If most shared values moved by this share of their size, the two reports count different things.
UNRELATED_CHANGE = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Changes:
    """Tables by the labels of `Surveillance.locations`.

    Attributes:
        places: `location, name`, then `verdict`, `p_growing` and `rt`, each also `_before`, and
            `revised_periods, revised_by`. A place in only one report has nulls for the other.
        revisions: `location, date, before, now`, for each value that the file now gives otherwise.
        outcomes: `location, date, periods, lower_95, median, upper_95, observed, complete,
            inside_95`: the earlier forecast for the `periods` up to `date`, and what came.
        unrelated: The two reports seem not to be about the same measure.
    """

    last_day: int
    places: pl.DataFrame
    revisions: pl.DataFrame
    outcomes: pl.DataFrame
    unrelated: bool

    @property
    def moved(self) -> pl.DataFrame:
        """The places in both reports whose verdict differs."""
        return self.places.filter(pl.col("verdict") != pl.col("verdict_before"))

    def largest_revisions(self, count: int) -> pl.DataFrame:
        size = (pl.col("now").fill_null(0) - pl.col("before").fill_null(0)).abs()
        return self.revisions.sort(size, descending=True, maintain_order=True).head(count)

    def notable_outcomes(self, count: int) -> pl.DataFrame:
        """Misses first, then the largest places."""
        size = -pl.col("observed").max().over("location")
        return self.outcomes.sort("inside_95", size, maintain_order=True).head(count)


def changes_since(previous: Previous, findings: Findings, summary: pl.DataFrame) -> Changes:
    """`summary` is the new report's."""
    data, timeline = findings.shown, findings.data.timeline
    shared = without_altered(_shared_values(previous, data), findings)
    before, now = pl.col("before"), pl.col("now")
    revisions = shared.filter(~before.is_close(now).fill_null(before.is_null() & now.is_null()))
    far = (now - before).abs() > UNRELATED_CHANGE * pl.max_horizontal(before, now)
    unrelated = shared.filter(before > 0).select(far.mean() > 0.5).item()
    revised = revisions.group_by("location").agg(
        revised_periods=pl.len(), revised_by=(now.fill_null(0) - before.fill_null(0)).sum()
    )
    compared = ("verdict", "p_growing", "rt")
    places = (
        summary.select(previous.summary.columns)
        .join(
            previous.summary,
            on="location",
            how="full",
            coalesce=True,
            suffix="_before",
            maintain_order="left_right",
        )
        .select(
            "location",
            pl.coalesce("name", "name_before"),
            *(name + suffix for name in compared for suffix in ("_before", "")),
        )
        .join(revised, on="location", how="left", maintain_order="left")
    )
    outcomes = _outcomes(previous, data, summary)
    return Changes(
        previous.last_day, places, _dated(revisions, timeline), outcomes, bool(unrelated)
    )


def _shared_values(previous: Previous, data: Surveillance) -> pl.DataFrame:
    numbered = replace(data.timeline, dated=False)
    now = long_frame(data.locations, numbered, {"now": data.signal.as_reported})
    now = now.select("location", pl.col("date").cast(pl.Int64).alias("day"), "now")
    before = previous.reported.rename({"reported": "before"})
    return before.join(now, on=["location", "day"], maintain_order="left")


def _outcomes(previous: Previous, data: Surveillance, summary: pl.DataFrame) -> pl.DataFrame:
    """By whole week, as the headline was, or by day until a whole week has passed."""
    timeline, signal = data.timeline, data.signal
    passed = pl.col("day") <= timeline.last_day
    made = previous.weeks.filter(passed)
    made = previous.periods.filter(passed) if made.is_empty() else made
    ends = timeline.positions([previous.last_day, *made["day"].sort().head(1)])
    periods = int(np.diff(ends).max(initial=1))
    incomplete = np.zeros(data.values.shape) if signal.incomplete is None else signal.incomplete
    cells = right_aligned(
        np.stack([data.values, incomplete], dtype=float), timeline.length + periods - 1
    )
    values, incomplete = sliding_window_view(cells, periods, axis=-1)
    first = timeline.periods_until(previous.last_day)
    came = {
        "observed": aggregated(values[:, first:], data),
        "complete": ~incomplete[:, first:].any(axis=-1),
    }
    came = long_frame(data.locations, timeline.window(first, timeline.length), came)
    table = _dated(made, timeline).join(came, on=["location", "date"], maintain_order="left")
    if periods == timeline.cadence.cycle:
        # The headline's own figure, so that the page gives one number for one week.
        stated = summary.select("location", date="last_week_date", stated="last_week")
        table = table.join(stated, on=["location", "date"], how="left", maintain_order="left")
        table = table.with_columns(observed=pl.coalesce("stated", "observed")).drop("stated")
    inside = pl.col("observed").is_between("lower_95", "upper_95")
    table = table.drop_nulls("observed").with_columns(inside_95=inside)
    return table.insert_column(2, pl.lit(periods).alias("periods"))


def _dated(table: pl.DataFrame, timeline: Timeline) -> pl.DataFrame:
    return table.with_columns(day=timeline.column(table["day"].to_numpy())).rename({"day": "date"})
