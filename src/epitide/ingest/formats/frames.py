"""Typed columns: frames in memory, and Parquet."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from epitide.core.errors import InputError
from epitide.ingest.formats.grid import TABLE_ERRORS, Grid, coded
from epitide.ingest.limits import check_limit

BLOCK_CELLS = 1 << 20


def frame_grid(name: str, frame: pl.DataFrame) -> Grid:
    check_limit(name, "rows", frame.height)
    check_limit(name, "columns", frame.width)
    check_limit(name, "cells", frame.height * frame.width)
    flat = [c for c in frame if not (c.dtype.is_nested() or c.dtype in (pl.Object, pl.Binary))]
    if not flat:
        raise InputError(f"{name} has no columns of dates, numbers or text.")
    cells = pl.DataFrame([_as_cells(column) for column in flat])
    grid = coded(cells.iter_slices(BLOCK_CELLS // cells.width), cells.width, cells.height)
    return replace(grid, names=cells.columns, lines=np.arange(1, frame.height + 1))


def _as_cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        column = column.fill_nan(None)
        # pandas turns whole numbers into floats wherever one is missing.
        if ((column == column.round()) & (column.abs() < 2**53)).all():
            column = column.cast(pl.Int64)
    elif column.dtype == pl.Duration:
        column = column.dt.total_days()
    if column.dtype.is_integer() and column.cast(pl.Float64).is_between(-1e9, 1e9, "none").all():
        return column.cast(pl.Int32)
    return column.cast(pl.String)


def as_polars(source: Any) -> pl.DataFrame:
    """Any frame that narwhals knows. Copying by column needs no pyarrow."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    import narwhals as nw

    if nw.dependencies.is_pandas_series(source):
        source = source.to_frame("value" if source.name is None else source.name)
    if nw.dependencies.is_pandas_dataframe(source):
        is_plain_index = source.index.names == [None] and source.index.dtype.kind == "i"
        source = source.reset_index(drop=is_plain_index, allow_duplicates=True).rename(columns=str)
    try:
        frame = nw.from_native(source, eager_only=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read a {type(source).__name__} ({error}). Give a path, a URL, or a polars or "
            "pandas frame."
        ) from None
    columns = []
    for column in frame.iter_columns():
        cells = column.to_numpy()
        if cells.dtype.kind not in "iufb":
            pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
            cells = [None if is_null else str(cell) for cell, is_null in pairs]
        columns.append(pl.Series(column.name, cells))
    return pl.DataFrame(columns)


def parquet_grid(name: str, data: bytes) -> Grid:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        rows = scan.select(pl.len()).collect().item()
        check_limit(name, "rows", rows)
        check_limit(name, "cells", rows * len(scan.collect_schema()))
        return frame_grid(name, scan.collect())
    except TABLE_ERRORS:
        raise InputError(
            f"{name} is a cut-off or damaged Parquet file. Export or download it again."
        ) from None
