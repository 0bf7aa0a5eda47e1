"""Columns are places only on evidence, and weak evidence brings a question."""

from datetime import date, timedelta

import numpy as np
import pytest
from made_up_files import (
    COUNTS,
    DAYS,
    PLACES,
    SATURDAYS,
    SUNDAYS,
    TOTALS,
    dates_of,
    long_text,
    notes_of,
    read_text,
    series_of,
    series_text,
    wide_text,
)
from numpy.testing import assert_array_equal

from epitide import InputError

A, B, C = COUNTS


@pytest.mark.parametrize(
    ("heads", "columns", "expected"),
    [
        (["gaul_code", "dengue_total"], [[222] * 60, A], A),
        (["SPEC_PROCESSED_NB", "INF_A", "INF_B", "ALL_INF"], [9 * A, A, B, A + B], A + B),
        (["specimens", "AH1N1", "AH3", "influenza_total"], [9 * A, A, B, A + B], A + B),
        (["cases_travel", "cases_household", "cases_healthcare"], COUNTS, A + B + C),
        (["Mild", "Severe"], [A, B], A + B),
        (["0-4", "5-64", "65+"], COUNTS, A + B + C),
        (["cases_male", "cases_female"], [A, B], A + B),
        (["n", "viruslast"], [C, A + 0.5], A + 0.5),
        (["sites_reporting", "concentration"], [C, A + 0.5], A + 0.5),
        (["rainfall", "temperature", "dengue"], [A + 0.5, C, B], B),
        (["negative_results", "positive_results"], [A, B], B),
        (["cases", "cases_travel", "cases_household"], [A + B + C, A, B], A + B + C),
    ],
    ids=lambda value: value[0] if isinstance(value[0], str) else "",
)
def test_columns_that_are_not_places(tmp_path, heads, columns, expected):
    assert series_of(read_text(tmp_path, wide_text(heads, columns))) == {"all": expected.tolist()}


@pytest.mark.parametrize(
    ("heads", "column", "labels"),
    [
        (["H1N1", "H3N2", "B"], "group", ["H1N1", "H3N2", "B"]),
        (["dengue", "zika", "chikungunya"], "disease", ["dengue", "zika", "chikungunya"]),
        (["IDSR Measles cases", "IDSR Cholera cases"], "disease", ["Measles", "Cholera"]),
        (["pct_visits_covid", "pct_visits_rsv"], "disease", ["covid", "rsv"]),
    ],
)
def test_heads_that_are_groups(tmp_path, heads, column, labels):
    counts = COUNTS[: len(heads)] // 30
    data = read_text(tmp_path, wide_text(heads, counts))
    assert data.grouping.columns == (column,)
    assert series_of(data) == {
        f"all / {x}": n.tolist() for x, n in zip(labels, counts, strict=True)
    }
    one = read_text(tmp_path, wide_text(heads, counts), where=(f"{column}={labels[1]}",))
    assert one.values.tolist() == [counts[1].tolist()]


def test_unknown_heads_are_what_the_user_says(tmp_path):
    text = wide_text(["aaby", "bro", "ceres"], COUNTS)
    assert read_text(tmp_path, text, across="places").locations == ("aaby", "bro", "ceres")
    assert read_text(tmp_path, text, across="groups").locations[0] == "all / aaby"


def test_a_kind_of_case_may_be_the_imported_one(tmp_path):
    text = wide_text(["cases_travel", "cases_household", "deaths"], [C, A, C // 9])
    data = read_text(tmp_path, text, imported="cases_travel")
    assert_array_equal(data.values, [A + C])
    assert_array_equal(data.companions["imported"].values, [C])
    assert_array_equal(data.companions["deaths"].values, [C // 9])


def test_measure_and_place_in_one_head(tmp_path):
    heads = [f"{measure}_{place}" for measure in ("Cases", "Deaths") for place in PLACES]
    text = wide_text(heads, [*TOTALS, *(TOTALS // 9)])
    data = read_text(tmp_path, text)
    assert data.locations == PLACES
    assert_array_equal(data.values[:, 1:], COUNTS[:, 1:])
    assert_array_equal(data.companions["deaths"].values[:, 1:], np.diff(TOTALS // 9))
    assert_array_equal(
        read_text(tmp_path, text, value="Deaths").values[:, 1:], np.diff(TOTALS // 9)
    )


@pytest.mark.parametrize("places", [1, 3])
def test_a_remark_is_no_place(tmp_path, places):
    row = '{c.day},{c.place},{c.n},"AA ({c.half}), BB ({c.rest})"'
    text = long_text("date,region,cases,States reporting cases (No.)", row, places=places)
    data = read_text(tmp_path, text)
    assert data.locations == PLACES[:places]


def test_labels_of_no_known_sort_are_groups(tmp_path):
    rows = "{c.day},clinic,{c.n}", "{c.day},school,{c.few}"
    data = read_text(tmp_path, long_text("date,setting,cases", *rows, places=1))
    assert (data.locations, data.totals) == (("all / clinic", "all / school"), set())


@pytest.mark.parametrize(
    "labels", [("a", "b", "c"), ("M", "F"), ("Rural", "Urban"), ("1-2", "3-4")]
)
def test_a_column_named_for_places_holds_places(tmp_path, labels):
    text = long_text("date,location,cases", *(f"{{c.day}},{x},{{c.n}}" for x in labels), places=1)
    assert read_text(tmp_path, text).locations == tuple(sorted(labels))


def test_names_come_before_opaque_ids(tmp_path):
    row = "{c.day},Ab{c.number}dEf6hIj1,{c.place},{c.n}"
    assert read_text(tmp_path, long_text("date,site,orgunitname,cases", row)).locations == PLACES


@pytest.mark.parametrize("value", ["percent_visits", "visits"])
def test_the_location_flag_outranks_an_all_row(tmp_path, value):
    rows = ["All,All,{c.few}", "Lakes,Ash,{c.row}", "Lakes,Birch,{c.row}", "Hills,Cedar,1"]
    text = long_text(
        f"date,hsa,county,{value}", *("{c.day}," + row for row in rows), places=1, days=DAYS[:30]
    )
    data = read_text(tmp_path, text, location=("hsa",), value=value, cumulative=False)
    assert data.locations == ("All", "Hills", "Lakes")
    assert data.values[2].tolist() == list(range(0, 90, 3))


def test_a_name_that_begins_like_a_total_is_none(tmp_path):
    text = long_text("date,region,cases", "{c.day},{c.place},{c.n}")
    assert not read_text(tmp_path, text.replace("Gamma", "National Capital Region")).totals


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("first", [date(2024, 10, 6), date(2020, 10, 4), date(2024, 1, 7)])
@pytest.mark.parametrize("day_in_week", [0, 6])
def test_weeks_under_the_calendars_year(tmp_path, first, day_in_week, newest_first):
    days = [first + timedelta(weeks=week) for week in range(60)]
    labels = [f"{(day - timedelta(day_in_week)).year},{day.isocalendar().week}" for day in days]
    order = slice(None, None, -1 if newest_first else 1)
    data = read_text(tmp_path, series_text(A[order], "year,iso_week,cases", labels[order]))
    assert (dates_of(data), data.values.tolist()) == (days, [A.tolist()])


def triangle(heads, running=False, blank=""):
    parts = np.array([A, B, C]).cumsum(axis=0) if running else COUNTS
    columns = [[*part[: 60 - late], *[blank] * late] for late, part in enumerate(parts)]
    return wide_text(heads, columns, SUNDAYS)


@pytest.mark.parametrize(
    "text",
    [
        triangle(["value_0w", "value_1w", "value_>1w"]),
        triangle(["delay 0", "delay 1", "delay 2"], blank=0),
        "\n".join(",".join(line.split(",")[::-1]) for line in triangle(["d0", "d1", "d2"]).split()),
        triangle(["0", "1", "2"]),
        triangle(["lag0", "lag1", "lag2"], running=True),
        "date,delay,count\n"
        + "".join(f"{SUNDAYS[t]},{d},{COUNTS[d, t]}\n" for d in range(3) for t in range(60 - d)),
    ],
    ids=lambda text: text[:12],
)
def test_reporting_triangles_are_releases(tmp_path, text):
    def known_in_week(week):
        return sum(np.append(part[: week + 1 - d], [0] * d) for d, part in enumerate(COUNTS))

    data = read_text(tmp_path, text)
    assert series_of(data) == {"all": known_in_week(59).tolist()}
    assert_array_equal(data.as_of(SUNDAYS[30]).values, [known_in_week(30)])
    assert_array_equal(
        read_text(tmp_path, text, as_of=str(SUNDAYS[30])).values, [known_in_week(30)]
    )


def test_running_totals_on_irregular_dates(tmp_path):
    totals = np.round(13 * np.exp(0.1 * np.arange(60))).cumsum().astype(int)
    written = [total if t % 7 in (0, 3) else None for t, total in enumerate(totals)]
    data = read_text(tmp_path, series_text(written, "date,cases"))
    assert np.nansum(data.values) == totals[-1] - totals[0]


def test_new_cases_may_grow_smoothly(tmp_path):
    values = 500 + 3 * np.arange(60)
    assert_array_equal(read_text(tmp_path, series_text(values, "date,new_cases")).values, [values])


def test_weekly_totals_before_daily_counts_cover_their_week(tmp_path):
    values = [B[t - 6 : t + 1].sum() if t % 7 == 6 else None for t in range(35)] + list(B[35:])
    data = read_text(tmp_path, series_text(values))
    assert dates_of(data) == DAYS
    assert data.signal.deferred[0].tolist() == [value is None for value in values]
    weekly = read_text(tmp_path, series_text(values), per="week", weeks="mmwr")
    assert weekly.timeline.unit == "week"


@pytest.mark.parametrize(
    "text",
    [
        series_text(C, "date,active_cases"),
        series_text(C, "week_ending,beds_occupied", SATURDAYS),
        long_text("date,metric,value", "{c.day},occupiedBedsByDay,{c.n}", places=1),
        series_text(TOTALS[2], "date,patients_in_hospital"),
    ],
    ids=lambda text: text[:22],
)
def test_a_clear_stock_needs_no_flag(tmp_path, text):
    signal = read_text(tmp_path, text).signal
    assert signal.stock and signal.opening_total is None


def test_an_unclear_stock_is_asked_about_even_when_chosen(tmp_path):
    text = series_text(C, "week_ending,hospitalized", SATURDAYS)
    with pytest.raises(InputError, match="--stock"):
        read_text(tmp_path, text, value="hospitalized")
    assert [read_text(tmp_path, text, stock=x).signal.stock for x in (True, False)] == [True, False]
    assert not read_text(tmp_path, text.replace("hospitalized", "hospitalizations")).signal.stock


@pytest.mark.parametrize(
    ("header", "is_lagging"),
    [
        ("onset_date,cases", True),
        ("specimen_collection_date,cases", True),
        ("date,newCasesBySpecimenDate", True),
        ("report_date,cases", False),
        ("Wochenbeginn,cases", False),
        ("sample_date,concentration", False),
    ],
)
def test_dates_of_onset_or_specimen_lag(tmp_path, header, is_lagging):
    assert read_text(tmp_path, series_text(C, header)).signal.lagging is is_lagging


def test_the_week_under_way_is_kept_as_partial(tmp_path):
    today = date.today()
    text = series_text(C[:9], days=[today + timedelta(days=3 - 7 * n) for n in range(8, -1, -1)])
    for options in ({}, {"as_of": str(today)}):
        data = read_text(tmp_path, text, **options)
        assert data.timeline.label(data.known_on) == today
        assert data.timeline.last_day == data.known_on + 3
    past = read_text(tmp_path, text, as_of=str(today - timedelta(days=1)))
    assert (past.timeline.length, past.timeline.label(past.known_on)) == (8, today - timedelta(1))


def test_filters_are_put_in_words(tmp_path):
    text = long_text("date,health_region,cases,vaccinated", "{c.day},{c.place},{c.n},{c.few}")
    data = read_text(tmp_path, text, where=("health_region=beta", "health_region=Gamma"))
    assert data.scope == ("health region: Beta or Gamma",)
    assert "Rt and other forecasts do not" in notes_of(data)


def test_restated_values_show_a_column_of_releases(tmp_path):
    lines = [
        f"{DAYS[day + 3]},{DAYS[t]},{C[t] - 9 * (t == day)}"
        for day in range(5, 15)
        for t in range(day + 1)
    ]
    data = read_text(tmp_path, "\n".join(["reference_date,date,value", *lines]))
    assert data.as_of(DAYS[9]).values.tolist() == [[*C[:6], C[6] - 9]]
    assert data.timeline.label(data.known_on) == DAYS[17]


def ward(admitted, leaving=0.12):
    rng, beds = np.random.default_rng(0), [int(admitted[0] / leaving)]
    for count in admitted[1:]:
        beds.append(rng.binomial(beds[-1], 1 - leaving) + count)
    return beds


BURSTY = np.random.default_rng(0).negative_binomial(8, 8 / 3008, 200)
STEADY = np.random.default_rng(0).poisson(20, 200)


@pytest.mark.parametrize(
    ("name", "column", "values", "reason"),
    [
        ("data.csv", "value", ward(STEADY), "closer to the one before"),
        ("data.csv", "count", ward(BURSTY), "closer to the one before"),
        ("data.csv", "covid_patients", STEADY, "does not say which"),
        ("bed_occupancy.csv", "value", STEADY, "file's name"),
    ],
    ids=["small", "large", "patients", "file"],
)
def test_a_stock_under_a_neutral_name_is_asked_about(tmp_path, name, column, values, reason):
    text = series_text(values, f"date,{column}")
    with pytest.raises(InputError, match=f"{reason}.*--stock"):
        read_text(tmp_path, text, name)
    assert read_text(tmp_path, text, name, stock=True).signal.stock
    assert not read_text(tmp_path, text, name, stock=False).signal.stock


@pytest.mark.parametrize(
    "values", [BURSTY, STEADY, np.rint(900 + 800 * np.sin(np.arange(200) / 15)), [50] * 200]
)
def test_new_counts_and_models_curves_need_no_name(tmp_path, values):
    assert not read_text(tmp_path, series_text(values, "date,value")).signal.stock


@pytest.mark.parametrize(
    "heads", [["Smittede", "Raske", "Indlagte"], ["Cazuri", "Vindecati", "Zz"]]
)
def test_capitalised_measures_in_other_languages_are_no_places(tmp_path, heads):
    assert series_of(read_text(tmp_path, wide_text(heads, COUNTS))) == {"all": A.tolist()}


def test_capitalised_symptoms_are_no_places(tmp_path):
    with pytest.raises(InputError, match="--across groups"):
        read_text(tmp_path, wide_text(["Fiebre", "Tos", "Otros"], COUNTS))


def test_deaths_that_only_climb_beside_wavering_cases_are_running_totals(tmp_path):
    cases = [221, 93, 78, 250, 238, 240, 566, 342, 466, 587, 769, 778]
    deaths = [7, 10, 12, 17, 21, 29, 34, 52, 79, 107, 148, 197]
    text = series_text([f"{a},{b}" for a, b in zip(cases, deaths, strict=True)], "date,new,deaths")
    data = read_text(tmp_path, text.replace("new", "new_cases"))
    assert_array_equal(data.companions["deaths"].values[0, 1:], np.diff(deaths))
