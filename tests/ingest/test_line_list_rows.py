"""Line lists: which rows count, on which day, and up to when."""

import re
import shlex
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_files import DAYS, dates_of, notes_of

import epitide
from epitide import InputError
from epitide.cli import run
from epitide.core.line_list import Outcome


def read(rows, header=("id", "date_onset", "date_report"), **options):
    """Whole numbers in columns of dates are positions in `DAYS`."""
    cells = [
        [
            DAYS[0] + timedelta(int(cell)) if "date" in name and cell is not None else cell
            for name, cell in zip(header, row, strict=True)
        ]
        for row in rows
    ]
    frame = pl.DataFrame(cells, list(header), orient="row", infer_schema_length=None)
    return epitide.read(frame, repair=False, **options)


STEADY = [(n, n // 2, n // 2 + 2) for n in range(40)]


def test_a_case_without_an_onset_waits_on_its_day_of_report():
    data = read([*STEADY, (90, None, 21), (91, None, 21), (92, None, 5)])
    assert data.values.sum() == 40
    assert data.signal.unplaced[0].nonzero()[0].tolist() == [5, 21]
    assert data.signal.unplaced.sum() == 3
    assert data.as_of(DAYS[20]).signal.unplaced.sum() == 1
    assert data.signal.lagging


def test_an_onset_after_its_report_is_set_aside():
    data = read([*STEADY, (90, 120, 10), (91, 11, 10)])
    assert (data.values.sum(), dates_of(data)[-1]) == (40, DAYS[21])
    assert "2 with onset after the report (row 41, 42)" in notes_of(data)


def test_falling_ill_after_a_test_or_in_hospital_is_no_mistake():
    for name in ("date_specimen", "date_admission"):
        data = read([*STEADY, (90, 14, 10), (91, 200, 10)], ("id", "date_onset", name))
        assert data.values.sum() == 41


def test_a_mistyped_year_of_report_does_not_cost_the_case():
    assert read([*STEADY, (90, 10, 12 - 365)]).values.sum() == 41


def test_the_curve_runs_to_the_day_asked_for():
    data = read([row[:2] for row in STEADY], ("id", "date_onset"), as_of=DAYS[50])
    assert dates_of(data)[-1] == data.timeline.label(data.known_on) == DAYS[50]
    assert not data.values[0, 20:].any()


def test_days_that_have_not_come_are_not_days_without_cases():
    assert dates_of(read(STEADY, as_of=date.today() + timedelta(99)))[-1] == date.today()


def test_a_quiet_place_runs_on_with_the_rest_of_the_file_but_a_year_does_not():
    rows = [(*row, "Busy", 2021 + (row[1] > 9)) for row in STEADY] + [(90, 3, 4, "Quiet", 2021)]
    header = ("id", "date_onset", "date_report", "district", "year")
    assert dates_of(read(rows, header, where="district=Quiet"))[-1] == DAYS[21]
    assert dates_of(read(rows, header, where="year=2021"))[-1] == DAYS[11]


def test_the_account_starts_from_the_whole_file():
    rows = [(*row, "East" if row[0] % 4 else "West") for row in STEADY] + [(90, None, None, "East")]
    header = ("id", "date_onset", "date_report", "district")
    for where in ({"where": "district=East"}, {"where": "location=East", "location": "district"}):
        data = read(rows, header, as_of=DAYS[19], **where)
        assert (
            "Of 41 rows, 27 are counted; 14 left out: 10 not picked by --where; 3 after --as-of; "
            "1 with no date (row 41)."
        ) in notes_of(data)
    left_out = data.line_list.left_out.to_frame()
    assert left_out.filter(reason="after --as-of")["line"].to_list() == [38, 39, 40]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 60), st.none() | st.integers(0, 25), st.integers(0, 30))),
    st.integers(8, 28),
)
def test_every_row_has_one_fate_and_later_rows_change_nothing(extra, day):
    rows = [*STEADY, *STEADY, *STEADY]
    rows = [(n + 40, *row[1:]) for n, row in enumerate(rows)] + extra[:15]
    cut = read(rows, as_of=DAYS[day], line_list=True, role="id=id")
    assert len(cut.line_list) + len(cut.line_list.left_out.lines) == len(rows)
    unplaced = np.zeros(1) if cut.signal.unplaced is None else cut.signal.unplaced
    assert cut.values.sum() + unplaced.sum() == len(cut.line_list)
    then = read([r for r in rows if r[2] <= day], as_of=DAYS[day], line_list=True, role="id=id")
    snapshot = read(rows, line_list=True, role="id=id").as_of(DAYS[day])
    for other in (then, snapshot):
        assert (
            np.trim_zeros(other.values[0], "b").tolist()
            == np.trim_zeros(cut.values[0], "b").tolist()
        )
        assert len(other.line_list) == len(cut.line_list)


@pytest.mark.parametrize(
    ("name", "labels", "cases"),
    [
        ("caseclass", ["Suspect", "Not a case"], 20),
        ("CC_2", ["Confirmed", "Excluded"], 20),
        ("decision", [None, "Discarded"], 20),
        ("GeneXpert", ["Positive", "Negative"], 20),
        ("school", ["Attending", "Excluded"], 40),
        ("remarks", [None, "malaria ruled out"], 40),
        ("dengue", ["Suspected", "Ruled out"], 40),
        ("hiv", ["Positive", "Negative"], 40),
        ("source_classification", ["Confirmed", "Not a case"], 40),
    ],
)
def test_ruled_out_rows_are_known_by_their_values(name, labels, cases):
    rows = [(*row, labels[row[0] % 2]) for row in STEADY]
    assert read(rows, ("id", "date_onset", "date_report", name)).values.sum() == cases


def test_of_two_symptoms_the_first_is_the_onset():
    rows = [(n + 1, n // 3 or None, onset + 4, onset, 7.5 * n) for n, onset, _ in STEADY]
    data = read(rows, ("case_ID", "infector", "date_of_rash", "date_of_prodrome", "y_loc"))
    assert (data.signal.name, data.values.sum()) == ("cases by date_of_prodrome", 40)


def test_groups_and_weeks():
    rows = [(*row, 2 * row[0], "mf"[row[0] % 2]) for row in STEADY] + [(90, None, 9, 30, "m")]
    header = ("id", "date_onset", "date_report", "age", "sex")
    data = read(rows, header, by="age", per="week")
    totals = dict(data.to_frame().group_by("age").agg(pl.sum("reported")).rows())
    assert totals == {
        "0-4": 3,
        "5-14": 5,
        "15-24": 5,
        "25-44": 10,
        "45-64": 10,
        "65+": 7,
        "all": 40,
    }
    assert (data.timeline.unit, data.signal.unplaced.sum()) == ("week", 2)
    with pytest.raises(InputError, match="may identify people"):
        read(rows, header, by="id")


def test_diseases_are_never_added_up_unasked():
    rows = [(*row, "Measles" if row[0] % 4 else "Cholera") for row in STEADY]
    data = read(rows, ("id", "date_onset", "date_report", "disease"))
    totals = dict(data.to_frame().group_by("disease").agg(pl.sum("reported")).rows())
    assert (totals["Measles"], totals["Cholera"]) == (30, 10)


@pytest.mark.parametrize(
    "columns",
    [
        {"id": "A{n}", "d1": "{first}", "d2": "{second}", "sex": "{sex}"},
        {"seen": "{first}", "sex": "{sex}", "weight": "{weight}"},
        {"onset": "{first}", "ct": "{weight}"},
        {"id": "A{n}", "onset": "{first}", "classification": "{code}"},
        {"id": "A{n}", "onset": "{first}", "malaria_result": "{result}"},
    ],
    ids=",".join,
)
def test_advice_leads_to_the_cases(tmp_path, capsys, columns):
    rng, path = np.random.default_rng(0), tmp_path / "list.csv"
    lines = [",".join(columns)]
    for n, day in enumerate(rng.integers(0, 12, 60)):
        cells = {"first": DAYS[day], "second": DAYS[day + n % 5], "weight": 20 + n % 17}
        cells |= {"sex": "mf"[n % 2], "code": n % 2, "result": ["Positive", "Negative"][n % 2]}
        lines.append(",".join(columns.values()).format(n=n, **cells))
    path.write_text("\n".join(lines))
    run(["inspect", str(path)])
    advice = re.findall(r"--line-list|--(?:date|where|role) [\w=]*\w", capsys.readouterr().err)
    assert advice
    for flag in advice:
        assert run(["inspect", str(path), *shlex.split(flag)]) == 0
        assert "Each row is one case" in capsys.readouterr().err


def test_a_lists_only_test_is_asked_about_if_it_names_a_disease():
    onsets = [f"2024-03-{day:02}" for day in range(1, 21)] * 2
    results = ["Positive"] * 25 + ["Negative"] * 15
    cases = pl.DataFrame({"case_id": range(1, 41), "date_onset": onsets, "ebola_result": results})
    with pytest.raises(epitide.InputError, match="--role classification=ebola_result"):
        epitide.read(cases)
    for advice, count in (({"role": "classification=ebola_result"}, 25), ({"line_list": True}, 40)):
        assert epitide.read(cases, repair=False, **advice).values.sum() == count


@pytest.mark.parametrize(
    ("again", "is_duplicate"),
    [
        ((3, 1, 30, "f"), True),
        ((3, 9, 31, "f"), True),
        ((3, 1, 61, "f"), True),
        ((3, 9, None, None), True),
        ((3, 9, 61, "f"), False),
        ((3, 9, 30, "m"), False),
    ],
)
def test_another_person_under_the_same_id_is_no_duplicate(again, is_duplicate):
    rows = [(n, n // 2, 27 + n, "mf"[n % 2]) for n in range(40)]
    header = ("id", "date_onset", "age", "sex")
    assert read([*rows, again, again], header).values.sum() == 41 - is_duplicate


def test_one_who_did_not_survive_died():
    words = ["Survived", "Non-survivor", "Did not survive", "Survivor"]
    rows = [(n, n // 2, words[n % 4]) for n in range(40)]
    outcome = read(rows, ("id", "date_onset", "outcome")).line_list.outcome
    assert outcome[:4].tolist() == [
        Outcome.RECOVERED,
        Outcome.DIED,
        Outcome.DIED,
        Outcome.RECOVERED,
    ]
