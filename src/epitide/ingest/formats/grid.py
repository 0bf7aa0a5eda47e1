"""What every format is read into: a grid of coded cells."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import polars as pl

from epitide.core.arrays import Ints
from epitide.ingest.text.cells import BLANK, Lookup, Pool

TABLE_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells as `codes[column, row]`, with any titles, header and footnotes still among them.

    Attributes:
        lines: The line or row of the source on which each row starts.
        names: The column names, if the format holds them apart from the cells.
        separator: For delimited text.
        widths: For delimited text, how many fields each of the first rows has.
    """

    codes: Ints
    pool: Pool
    lines: Ints
    names: list[str] | None = None
    separator: str | None = None
    widths: list[int] = field(default_factory=list)


def coded(blocks: Iterable[pl.DataFrame], width: int, most_rows: int) -> Grid:
    """Frames one below the other, whose columns hold `Int32` or text.

    Working a block at a time needs little fresh memory, which costs more than the work does.
    """
    codes, height = np.zeros((width, most_rows), np.int32), 0
    # Polars forgets the categories as soon as no series holds one, so this one is kept.
    blank_cell = pl.Series([""], dtype=pl.Categorical(pl.Categories.random()))
    texts, integers, nulls = [], [], []
    for block in blocks:
        rows = slice(height, height := height + block.height)
        for columns, joined in _alike_neighbours(block):
            cells = codes[columns, rows]
            if joined.dtype == pl.Int32:
                integers.append(cells)
                if joined.has_nulls():
                    nulls.append((cells, joined.is_null().to_numpy().reshape(cells.shape)))
                plain = joined.fill_null(0)
            else:
                texts.append((cells, rows))
                plain = joined.fill_null("").cast(blank_cell.dtype).to_physical()
            cells[:] = plain.to_numpy().reshape(cells.shape)
    count = max([blank_cell.to_physical().item(), *(int(cells.max()) for cells, _ in texts)]) + 1
    raw = pl.Series(np.arange(count, dtype=np.uint32)).cat.to(blank_cell.dtype).cast(pl.String)
    found = Lookup.of(integers)
    pool, of_text, of_integer = Pool.with_integers(raw, found.numbers)
    lines = _first_lines(raw, texts, height)
    for cells, _ in texts:
        cells[:] = of_text.take(cells)
    code_of = found.mapping(of_integer)
    for cells in integers:
        cells[:] = code_of(cells)
    for cells, is_null in nulls:
        cells[is_null] = BLANK
    return Grid(codes[:, :height], pool, lines)


def _alike_neighbours(block: pl.DataFrame) -> Iterator[tuple[slice, pl.Series]]:
    """Each run of columns of one type, end to end, since a file may have thousands. None empty."""

    def kind(column: pl.Series) -> pl.DataType | None:
        return None if column.null_count() == block.height else column.dtype

    stop = 0
    for dtype, run in groupby(block.get_columns(), kind):
        columns = list(run)
        stop += len(columns)
        if dtype is not None:
            yield slice(stop - len(columns), stop), pl.concat(columns)


def _first_lines(raw: pl.Series, texts: list[tuple[Ints, slice]], height: int) -> Ints:
    """The line on which each row starts, given that a cell may hold line breaks."""
    breaks = raw.str.count_matches("\n", literal=True).to_numpy()
    if not breaks.any():
        return np.arange(1, height + 1, dtype=np.int32)
    inside = np.zeros(height, np.int64)
    for cells, rows in texts:
        inside[rows] += breaks.take(cells).sum(axis=0, dtype=np.int64)
    return np.cumsum(inside + 1) - inside
