"""Location x period arrays as long tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from epitide.core.timeline import Timeline

if TYPE_CHECKING:
    import polars as pl


def long_frame(
    locations: Sequence[str], timeline: Timeline, columns: Mapping[str, NDArray[Any]]
) -> pl.DataFrame:
    """One row for each location and period of `[location, period]` arrays; NaN becomes null."""
    import polars as pl

    rows = np.repeat(np.arange(len(locations)), timeline.length)
    return pl.DataFrame(
        [
            pl.Series("location", locations, dtype=pl.String).gather(rows),
            timeline.column(np.tile(timeline.days, len(locations))),
            *(pl.Series(name, cells.ravel(), nan_to_null=True) for name, cells in columns.items()),
        ]
    )


def by_level(tasks: pl.DataFrame, levels: NDArray[Any], values: NDArray[Any]) -> pl.DataFrame:
    """Each row once for each level, with `quantile` and `value` from `[row, level]` values."""
    rows = tasks[np.repeat(np.arange(tasks.height, dtype=np.uint32), len(levels))]
    return rows.with_columns(quantile=np.tile(levels, tasks.height), value=values.ravel())


def named_codes(name: str, names: Sequence[str | None], codes: NDArray[Any]) -> pl.Series:
    """A text column from integer codes into `names`."""
    import polars as pl

    return pl.Series(name, names, dtype=pl.String).gather(codes.ravel())
