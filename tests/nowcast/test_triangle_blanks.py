"""A blank in a reporting triangle is a zero, a missed release or a loss."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import epitide


def triangle(usual, blanks):
    """Twelve weeks by delay. A blank's reports are lost, or else come with the next delay."""
    cells = np.tile(np.array(usual, float), (12, 1))
    for week, delay, made_up in blanks:
        cells[week, delay + 1 :][:1] += made_up * cells[week, delay]
        cells[week, delay] = np.nan
    cells[np.add.outer(np.arange(12), np.arange(3)) > 11] = np.nan
    columns = {f"delay_{delay}w": cells[:, delay] for delay in range(3)}
    dates = [date(2024, 1, 7) + timedelta(7 * week) for week in range(12)]
    return epitide.read(pl.DataFrame({"date": dates, **columns}).fill_nan(None), nowcast=False)


@pytest.mark.parametrize("delay", [0, 1])
def test_a_blank_where_many_reports_were_due_is_unknown(delay):
    data = triangle([120, 50, 2], [(6, delay, False)])
    np.testing.assert_array_equal(data.values[0, 5:8], [172, np.nan, 172])
    assert any("1 blank" in note.text for note in data.notes)


def test_a_blank_among_few_reports_is_zero():
    assert triangle([120, 50, 2], [(6, 2, False)]).values[0, 6] == 170


def test_a_missed_release_loses_nothing():
    data = triangle([120, 50, 2], [(6, 0, True), (5, 1, True), (4, 2, False)])
    np.testing.assert_array_equal(data.values[0, 5:8], 172)
