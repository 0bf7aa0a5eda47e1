"""A signal's own file is read as the main one is, and matched to it by place and group."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import epitide
from epitide.cli import run

MONDAYS = [date(2024, 1, 1) + timedelta(7 * week) for week in range(12)]
LEVELS = {("North", "0-17"): 10, ("North", "18+"): 20, ("South", "0-17"): 40, ("South", "18+"): 80}


def by_age(name):
    rows = [
        (day, place, age, level + week % 3)
        for (place, age), level in LEVELS.items()
        for week, day in enumerate(MONDAYS)
    ]
    return pl.DataFrame(rows, ["date", "region", "age_group", name], orient="row")


def adults(name):
    return by_age(name).filter(age_group="18+").drop("age_group")


def by_week(name):
    return adults(name).with_columns(week=pl.col("date").dt.strftime("%G-W%V")).drop("date")


@pytest.mark.parametrize(
    ("file", "options"),
    [
        (by_age, {"by": "age_group"}),
        (by_age, {"where": "age_group=18+"}),
        (adults, {"week_dates": "first"}),
        (by_week, {"weeks": "mmwr"}),
    ],
)
def test_a_signal_in_the_same_layout_lines_up_with_the_main_file(file, options):
    data = epitide.read(file("admissions"), signal={"visits": file("visits")}, **options)
    visits = data.signals["visits"]
    assert (visits.locations, visits.timeline) == (data.locations, data.timeline)
    np.testing.assert_array_equal(visits.signal.as_reported, data.signal.as_reported)


def test_flags_that_do_not_fit_a_signal_leave_it_alone():
    saturdays = adults("visits").with_columns(
        pl.col("date") + timedelta(5), age_group=pl.lit("all")
    )
    options = {"week_dates": "first", "where": "age_group=18+"}
    data = epitide.read(by_age("admissions"), signal={"visits": saturdays}, **options)
    assert data.signals["visits"].timeline.last_day == data.timeline.last_day - 1


def test_a_place_stands_for_groups_that_the_signal_lacks():
    other = by_age("visits").with_columns(pl.col("age_group").replace("18+", "18-99"))
    data = epitide.read(by_age("admissions"), by="age_group", signal={"visits": other})
    visits = data.signals["visits"]
    first = dict(zip(visits.locations, visits.values[:, 0], strict=True))
    assert (first["South / 0-17"], first["South / 18+"]) == (40, 120)


def test_advice_for_a_signal_can_be_followed(tmp_path):
    both = adults("apples").with_columns(pears=pl.col("apples") * 2)
    with pytest.raises(epitide.InputError, match="save the signal with `epitide inspect"):
        epitide.read(adults("admissions"), signal=both)
    both.write_csv(tmp_path / "both.csv")
    saved = str(tmp_path / "signal.csv")
    assert run(["inspect", str(tmp_path / "both.csv"), "--value", "pears", "-o", saved]) == 0
    assert epitide.read(adults("admissions"), signal=saved).signals["signal"].values[0, 0] == 40
