"""Groups within places, totals and their parts, months, and days by week."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from made_up_files import (
    COUNTS,
    DAYS,
    PLACES,
    dates_of,
    long_text,
    read_text,
    series_of,
    series_text,
    wide_text,
)
from numpy.testing import assert_array_equal

from epitide import InputError, read
from epitide.cli import run

NAN = np.nan


def by_label(column, *labels, value="cases", cells=("{c.half}", "{c.rest}", "{c.n}")):
    rows = [f"{{c.day}},{{c.place}},{x},{cell}" for x, cell in zip(labels, cells, strict=False)]
    return long_text(f"date,region,{column},{value}", *rows)


@pytest.mark.parametrize(
    ("column", "labels", "total"),
    [
        ("age", ("0-59", "60+"), "all"),
        ("age", ("0-59", "60+", "All ages"), "All ages"),
        ("age", ("0-59", "60+", "Alla"), "Alla"),
        ("sex", ("F", "M"), "all"),
        ("pathogen", ("Influenza", "RSV"), "all"),
    ],
)
def test_each_place_has_one_total_of_its_groups(tmp_path, column, labels, total):
    data = read_text(tmp_path, by_label(column, *labels), by=(column,))
    assert len(data.locations) == 9
    assert series_of(data)[f"Beta / {total}"] == COUNTS[1].tolist()
    assert series_of(data)[f"Beta / {labels[0]}"] == (COUNTS[1] // 2).tolist()
    assert data.totals == {f"{place} / {total}" for place in PLACES}
    assert data.parts[f"Beta / {total}"] == tuple(f"Beta / {label}" for label in labels[:2])
    assert data.to_frame().columns[:3] == ["location", column, "date"]


@pytest.mark.parametrize(
    "text",
    [
        by_label("age", "60+", "80+"),
        by_label("age", "0-59", "60+", value="rate"),
        by_label("age", "0-17", "Adults", "18-64", cells=("{c.half}", "{c.n}", "{c.few}")),
        by_label("age", "Dengue", "Measles").replace("age", "disease", 1),
    ],
    ids=["overlapping", "rates", "words among bands", "unrelated diseases"],
)
def test_no_total_is_added_where_adding_makes_no_sense(tmp_path, text):
    data = read_text(tmp_path, text, by=(text.split(",")[2],))
    assert not data.totals and not data.parts


def test_a_total_that_exceeds_its_parts_has_none(tmp_path):
    text = by_label("age", "0-59", "60+", "00+", cells=("{c.half}", "{c.few}", "{c.n}"))
    data = read_text(tmp_path, text, by=("age",))
    assert len(data.totals) == 3 and not data.parts


def test_a_total_in_a_steady_ratio_to_its_parts_has_them(tmp_path):
    cells = ("{c.half}", "{c.rest}", "{c.rate}")
    text = by_label("age", "0-59", "60+", "00+", cells=cells)
    table = pl.read_csv(text.encode(), schema_overrides={"cases": pl.Float64})
    more = pl.when(age="00+").then(pl.col("cases") * 7.3 * 1.1).otherwise("cases").round()
    data = read_text(tmp_path, table.with_columns(cases=more).write_csv(), by=("age",))
    assert data.parts["Alpha / 00+"] == ("Alpha / 0-59", "Alpha / 60+")


def test_totals_over_places_and_over_groups_nest(tmp_path):
    text = by_label("sex", "F", "M")
    for sex, counts in (("F", COUNTS // 2), ("M", COUNTS - COUNTS // 2)):
        text += "".join(f"{d},Total,{sex},{n}\n" for d, n in zip(DAYS, counts.sum(0), strict=True))
    data = read_text(tmp_path, text, by=("sex",))
    assert data.parts["Total / all"] == ("Total / F", "Total / M")
    assert data.parts["Total / F"] == ("Alpha / F", "Beta / F", "Gamma / F")
    assert series_of(data)["Total / all"] == COUNTS.sum(axis=0).tolist()
    kept = read_text(tmp_path, text, by=("sex",), where=("location=Beta",))
    assert kept.locations == ("Beta / F", "Beta / M", "Beta / all")


def test_a_total_is_unknown_where_a_part_is_but_not_before_the_part_begins(tmp_path):
    text = wide_text(["flu", "rsv"], [[50, 40, 60, 30], ["", 7, "", 9]], DAYS[:4])
    assert_array_equal(read_text(tmp_path, text).values[2], [50, 47, NAN, 39])


CHANGES = """version,date,age,cases
2024-01-08,2024-01-06,0-59,10
2024-01-08,2024-01-06,60+,20
2024-01-15,2024-01-06,60+,25
2024-01-15,2024-01-13,0-59,7
2024-01-15,2024-01-13,60+,8
"""


@pytest.mark.parametrize("by", [(), ("age",)])
def test_a_release_may_restate_one_part_alone(tmp_path, by):
    data = read_text(tmp_path, CHANGES, by=by)
    assert data.values[-1].tolist() == [35, 15]
    assert data.as_of("2024-01-10").values[-1].tolist() == [30]


def test_populations_of_groups(tmp_path):
    own = by_label("age", "0-59", "60+", value="cases,pop", cells=("{c.half},70", "{c.rest},30"))
    assert read_text(tmp_path, own, by=("age",)).population[[0, 1, 6]].tolist() == [70, 30, 100]
    lookup = tmp_path / "people.csv"
    lookup.write_text("region,population\nAlpha,900\nBeta,500\nGamma,200\n")
    ages = read_text(tmp_path, by_label("age", "0-59", "60+"), by=("age",), population=str(lookup))
    assert_array_equal(ages.population[[0, 1, 6]], [NAN, NAN, 900])
    diseases = read_text(tmp_path, by_label("disease", "flu", "rsv"), population=str(lookup))
    assert diseases.population[[0, 1, 6]].tolist() == [900, 900, 900]
    lookup.write_text("region,age,population\nAlpha,0-59,700\nAlpha,60+,200\n")
    ages = read_text(tmp_path, by_label("age", "0-59", "60+"), by=("age",), population=str(lookup))
    assert ages.population[[0, 1, 6]].tolist() == [700, 200, 900]


def test_inspect_keeps_the_group_column(tmp_path):
    (path := tmp_path / "ages.csv").write_text(by_label("age", "0-59", "60+"))
    assert run(["inspect", str(path), "--by", "age", "-o", str(tmp_path / "out.csv")]) == 0
    written = pl.read_csv(tmp_path / "out.csv").filter(location="Gamma", age="all")
    assert written["reported"].to_list() == COUNTS[2].tolist()


FIRSTS = [date(2019 + month // 12, month % 12 + 1, 1) for month in range(3, 40)]
LASTS = [first - timedelta(days=1) for first in FIRSTS[1:]]
MONTHLY = COUNTS[1, :36]


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        *(("date", f) for f in ("%Y-%m-%d", "%Y-%m-15", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%y")),
        *(("month", f) for f in ("%Y-%m", "%Y%m", "%m/%Y", "%b %Y", "%b-%y", "%YM%m", "%Y %b")),
        *(("period", f) for f in ("%Y%m", "%B %Y", "%Y年%m月")),
        *(("year,month", f) for f in ("%Y,%m", "%Y,%B")),
        ("periodid,periodname,periodcode", "%Y%m,%B %Y,%Y%m"),
    ],
)
def test_months_in_their_usual_spellings(tmp_path, header, spelling):
    labels = [first.strftime(spelling) for first in FIRSTS[:36]]
    data = read_text(tmp_path, series_text(MONTHLY, f"{header},cases", labels))
    assert (data.timeline.unit, dates_of(data)) == ("month", LASTS)
    assert_array_equal(data.values, [MONTHLY])


def months_by_year(is_year_down):
    cells = {(day.year, day.strftime("%b")): n for day, n in zip(LASTS, MONTHLY, strict=True)}
    years, months = range(2019, 2023), [date(2000, m, 1).strftime("%b") for m in range(1, 13)]
    rows = [["Year", *months], *([y, *(cells.get((y, m), "") for m in months)] for y in years)]
    rows[0][0] = "Year" if is_year_down else "Month"
    rows = rows if is_year_down else zip(*rows, strict=True)
    return "\n".join(",".join(map(str, row)) for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        months_by_year(True),
        months_by_year(False),
        *(
            f"District,{','.join(d.strftime(f) for d in LASTS)}\nA,{','.join(map(str, MONTHLY))}\n"
            for f in ("%B %Y", "%Y-%m", "%b-%y", "%Y%m", "Malaria cases %B %Y")
        ),
    ],
    ids=lambda text: text[:20],
)
def test_months_across(tmp_path, text):
    data = read_text(tmp_path, text)
    assert dates_of(data) == LASTS
    assert_array_equal(data.values, [MONTHLY])


def test_monthly_running_totals_restart_each_year_and_cut_at_whole_months(tmp_path):
    totals = np.concatenate([year.cumsum() for year in np.split(MONTHLY, [9, 21, 33])])
    text = series_text(totals, "month,cases_ytd", FIRSTS[:36])
    assert_array_equal(read_text(tmp_path, text).values[0, 1:], MONTHLY[1:])
    cut = read_text(tmp_path, text, since="2019-06-10", as_of="2020-03-20")
    assert (dates_of(cut)[0], dates_of(cut)[-1]) == (date(2019, 6, 30), date(2020, 2, 29))


@pytest.mark.parametrize(
    ("options", "start", "last"),
    [({}, 5, date(2022, 1, 30)), ({"weeks": "mmwr"}, 4, date(2022, 1, 29))],
)
def test_days_by_week(tmp_path, options, start, last):
    data = read_text(tmp_path, series_text(COUNTS[0]), per="week", **options)
    assert data.values[0].tolist() == [COUNTS[0, t : t + 7].sum() for t in range(start, 60, 7)]
    assert dates_of(data)[-1] == last
    assert (data.known_on < data.timeline.last_day) == (last > DAYS[-1])


def test_days_by_month_with_a_gap_and_rates_by_their_mean(tmp_path):
    values = [None if t == 40 else n for t, n in enumerate(COUNTS[0])]
    assert_array_equal(
        read_text(tmp_path, series_text(values), per="month").values, [[sum(values[:31]), NAN]]
    )
    rates = read_text(tmp_path, series_text(values, "date,rate"), per="month")
    assert rates.values[0, 1] == pytest.approx(np.mean([n for n in values[31:] if n]))
    with pytest.raises(InputError, match="Leave out --per"):
        read_text(tmp_path, series_text(MONTHLY, days=LASTS), per="week")


def test_reports_by_week_keep_what_was_known_when(tmp_path):
    rows = "{c.day},{c.day},{c.half}", "{c.day},{c.next},{c.rest}"
    text = long_text("onset,reported,cases", *rows, places=1)
    data = read_text(tmp_path, text, report_date="reported", per="week")
    week = COUNTS[0, 5:12]
    assert data.as_of(DAYS[11]).values.tolist() == [[week[:-1].sum() + week[-1] // 2]]
    assert data.as_of(DAYS[14]).values.tolist() == [[week.sum()]]


def test_a_sum_is_unknown_in_the_releases_that_suppress_one_of_its_parts():
    saturdays = [date(2024, 1, 6) + timedelta(weeks=n) for n in range(8)]
    rows = [
        (saturdays[week], saturdays[release], age, count)
        for release in (6, 7)
        for week in range(6)
        for age, count in (("0-4", "<5" if week in (2, release - 3) else "40"), ("5+", "60"))
    ]
    frame = pl.DataFrame(rows, ["date", "release", "age_group", "cases"], orient="row")
    data = read(frame, version_column="release", repair=False, nowcast=False)
    assert_array_equal(data.values[0], [100, 100, np.nan, 100, np.nan, 100])
