"""Coding cells and grouping rows, against plain Python."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epitide.ingest.formats import delimited, frame_grid
from epitide.ingest.text.cells import groups


def texts_of(grid):
    return [grid.pool.texts.gather(codes).to_list() for codes in grid.codes]


def test_a_text_has_one_code_however_it_was_stored():
    numbers = pl.Series(np.random.default_rng(0).integers(-9, 3_000, 5_000))
    spelled = numbers.cast(pl.String)
    frame = pl.DataFrame({"a": numbers.clone().scatter([3, 70], None), "b": " " + spelled})
    grid = frame_grid("", frame)
    assert sorted(grid.pool.texts) == ["", *sorted(set(spelled))]
    assert texts_of(grid)[1] == spelled.to_list()
    assert np.flatnonzero(grid.codes[0] != grid.codes[1]).tolist() == [3, 70]


@pytest.mark.parametrize("damage", ["", "x,NA,1\n", "\n,,\n", '"two\nlines",7,\n', "a,1,2,3\n"])
@pytest.mark.parametrize("position", [0, 900, 2000])
def test_a_long_file_gives_the_cells_that_a_short_one_would(monkeypatch, damage, position):
    counts = np.random.default_rng(0).integers(-5, 2_000, 2000)
    lines = [f"{row % 1200:04},{n},{n if n % 3 else ''}\n" for row, n in enumerate(counts)]
    lines.insert(position, damage)
    text = ("Title\ncode,cases,deaths\n" + "".join(lines)).encode()
    short = delimited.delimited_grid("", text)
    monkeypatch.setattr(delimited, "HEAD_BYTES", 200)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(delimited, "COLUMN_BYTES", 0)
    long = delimited.delimited_grid("", text)
    assert (texts_of(long), long.lines.tolist()) == (texts_of(short), short.lines.tolist())


def test_blocks_may_end_at_any_blank_short_or_quoted_row(monkeypatch):
    text = b"code,cases,deaths\n" + b'a,1,22\n\n\nb\n"c\n\nd",333,4\n,,\ne,5,6\n' * 30
    whole = delimited.delimited_grid("", text)
    monkeypatch.setattr(delimited, "COLUMN_BYTES", 0)
    for size in (1, 5, 11):
        monkeypatch.setattr(delimited, "HEAD_BYTES", size)
        monkeypatch.setattr(delimited, "BLOCK_BYTES", size)
        cut = delimited.delimited_grid("", text)
        assert (texts_of(cut), cut.lines.tolist()) == (texts_of(whole), whole.lines.tolist())


def test_long_runs_are_grouped_as_other_numbers_are():
    numbers = np.repeat(np.random.default_rng(0).integers(-40, 900, 300), 200)
    assert groups(numbers).tolist() == np.unique(numbers, return_inverse=True)[1].tolist()


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(-3, 3), *[st.integers(-(10**9), 10**9)] * 3), min_size=1))
def test_groups_number_the_combinations_in_order(rows):
    rows = rows + rows[::2]
    ordered = sorted(set(rows))
    assert groups(*np.array(rows).T).tolist() == [ordered.index(row) for row in rows]
