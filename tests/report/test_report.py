import re
import shlex
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from made_up_hubs import Scripted
from made_up_reports import line_list, text_of
from support import make_data, shared_path

import epitide
from epitide.api.report_command import reproducing_command
from epitide.cli import run
from epitide.core.timeline import Timeline
from epitide.output.report import folder as folder_module
from epitide.output.report.places import places

GENERATION = {"generation_mean": 4, "generation_sd": 2}
QUICK = {"model": "baseline", "origins": 2}
DAYS = np.arange(60)


def known_truth():
    means = [20 * 2 ** (DAYS / 10), 9000 * 2 ** (-DAYS / 14), 0.05 + 0 * DAYS, 0 * DAYS]
    counts = np.vstack([np.random.default_rng(1).poisson(means), np.full(60, np.nan)])
    return make_data(counts, locations=("up", "down", "sparse", "zero", "=blank"))


@pytest.fixture
def cases_file(tmp_path):
    path = tmp_path / "my cases.csv"
    table = known_truth().of_locations([0, 1]).to_frame()
    table.select("date", "location", cases=pl.col("value").cast(int)).write_csv(path)
    return path


@pytest.mark.parametrize("generation", [GENERATION, {}])
def test_verdicts_and_doubling_times_match_known_truth(generation):
    result = epitide.report(known_truth(), **QUICK, **generation)
    rows = {row["location"]: row for row in result.to_frame().rows(named=True)}
    assert [row["verdict"] for row in rows.values()][:4] == [
        *("growing", "declining", "no recent cases", "too few cases")
    ]
    assert rows["up"]["doubling_days"] == pytest.approx(10, rel=0.25)
    assert rows["down"]["doubling_days"] == pytest.approx(-14, rel=0.25)
    assert rows["sparse"]["p_peak_passed"] is None
    assert (rows["up"]["rt"] is not None) == bool(generation)
    page = text_of(result.to_html())
    assert ("mean 4.0 days" in page) == bool(generation)
    assert ("--disease NAME" in page) != bool(generation)


def test_a_bad_place_is_listed_with_its_reason_and_its_name_is_no_formula(tmp_path):
    result = epitide.report(known_truth(), tmp_path, **QUICK, **GENERATION)
    reason = result.forecast.failures["=blank"]
    page = text_of((tmp_path / "report.html").read_text("utf-8"))
    assert f"No forecast for =blank : {reason}" in page
    assert ("'=blank", "forecast", reason) in pl.read_csv(tmp_path / "report_failures.csv").rows()
    for table in tmp_path.glob("*.csv"):
        assert not re.search(r'(^|,)"?=', table.read_text("utf-8-sig"), re.MULTILINE)


def test_the_report_holds_the_verbs_own_numbers(tmp_path):
    data = known_truth().of_locations([0, 1])
    result = epitide.report(data, tmp_path, seed=3, **QUICK, **GENERATION)
    written = pl.read_csv(tmp_path / "report_forecast.csv")["value"]
    alone = epitide.forecast(data, model="baseline", seed=3)
    assert written.to_list() == pytest.approx(alone.to_frame()["value"].to_list(), rel=1e-4)
    first_week = np.median(alone.paths[:, 0, :7].sum(axis=1))
    assert pl.read_csv(tmp_path / "report_summary.csv")["next_week"][0] == pytest.approx(first_week)
    coverage = result.backtest.by_week().scores["coverage_95"].mean()
    assert f"Inside the 95% range {coverage:.0%}" in text_of(result.to_html())


def test_a_poor_backtest_is_said_beside_the_forecast():
    page = text_of(epitide.report(known_truth().of_locations([0]), **QUICK).to_html())
    assert page.index("Take care") < page.index("Forecast by week")


def test_the_command_on_the_page_makes_the_same_files(cases_file, tmp_path):
    out = tmp_path / "out"
    options = {"where": {"location": "up"}, "nowcast": False, "title": "-Week 9", "seed": 5}
    command = epitide.report(cases_file, out, disease="influenza", **QUICK, **options).command
    first = {path.name: path.read_bytes() for path in out.iterdir()}
    assert command in text_of(first["report.html"].decode())
    for path in out.iterdir():
        path.unlink()
    assert run(shlex.split(command)[1:]) == 0
    assert {path.name: path.read_bytes() for path in out.iterdir()} == first


def test_a_forecast_against_the_verdict_is_explained_beside_it():
    data = make_data([np.rint(50 * 1.3 ** np.arange(15))] * 2, 7)
    result = epitide.report(data, model=Scripted((-400, -400, -400, 10)), origins=0)
    row = result.to_frame().row(0, named=True)
    assert (row["verdict"], row["forecast_to"], row["p_next_week_higher"]) == (
        "growing",
        "fall",
        0.25,
    )
    page = text_of(result.to_html())
    assert "But all are forecast to fall" in page
    assert re.fullmatch(
        r"Growing by about \d\d% a week, but forecast to fall: .*1,9\d\d in the last week, "
        r"about 1,5\d0 in the next, about \d\d\d in the week to 7.May\.",
        row["headline"],
    )
    assert "a chance of 25% of topping the last" in page


def test_a_history_reaches_the_forecast_the_backtest_and_the_command(cases_file, tmp_path):
    lent = []

    class Learner(Scripted):
        def with_history(self, history):
            lent.append(history[0].source)
            return Scripted()

    history = tmp_path / "long.csv"
    history.write_bytes(cases_file.read_bytes())
    result = epitide.report(cases_file, model=Learner(), history=history, origins=1)
    assert lent == ["long.csv"] * 2
    assert "history=" in result.command
    command = reproducing_command("a.csv", {}, {"history": ["https://ann:secret@example.org/b"]})
    assert command.endswith("--history https://example.org/b")


def test_the_command_gives_away_no_password_or_key():
    command = reproducing_command("https://ann:secret@example.org/a.csv?key=secret", {}, {})
    assert "secret" not in command
    assert "https://example.org/a.csv" in command


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (make_data(2 + np.sin(DAYS / 9), 7, kind="percent"), r"Last week: 2\.27%"),
        (replace(make_data(100 + DAYS), timeline=Timeline(1, 60, dated=False)), "as of day 60"),
        (make_data([3, 5, 9]), "too short to backtest"),
        (make_data([4]), "Too (few|early)"),
        (make_data(np.full(30, np.nan)), "No forecast"),
    ],
)
def test_unusual_data_still_make_a_report(data, expected, tmp_path):
    epitide.report(data, tmp_path, origins=1, **GENERATION)
    page = text_of((tmp_path / "report.html").read_text("utf-8"))
    assert re.search(expected, page)
    assert not re.search(r"\b(nan|None|inf)\b(?! clear)", page)


def test_many_places_are_backtested_on_a_sample_that_is_stated():
    counts = np.random.default_rng(0).poisson(np.arange(1, 131)[:, None], (130, 12))
    rulings = [f"p{row}=2022-01-08" for row in range(10)]
    result = epitide.report(make_data(counts, 7), keep=rulings, **QUICK)
    assert result.backtest.scores["location"].n_unique() == 100
    assert result.to_frame().height == 130
    assert "100 of the 130 places" in text_of(result.to_html())


def test_rates_come_where_they_apply(tmp_path):
    weeks = np.arange(110)
    cases = np.random.default_rng(0).poisson(300 * np.exp(np.cos(weeks * 2 * np.pi / 52)))
    data = make_data(cases, 7)
    with_deaths = replace(data, companions={"deaths": make_data(cases // 50, 7).signal})
    result = epitide.report(with_deaths, tmp_path, model="baseline", origins=0)
    assert set(pl.read_csv(tmp_path / "report_rates.csv")["model"]) == {"sird", "epinode"}
    assert {"sird:mortality_rate", "epinode:season"} <= set(
        re.findall(r"\w+:\w+", result.to_html())
    )
    assert epitide.report(data.of_periods(0, 60), model="baseline", origins=0).rates == ()


def test_forecasts_are_not_scored_on_days_still_being_reported():
    counts = np.random.default_rng(0).poisson(200, 60) * np.r_[np.ones(57), 0.4, 0.15, 0.02]
    result = epitide.report(make_data(np.rint(counts)), **QUICK)
    assert result.backtest.scores["observed"].min() > 150
    assert result.to_frame()["verdict"][0] != "declining"


def test_differences_of_running_totals_are_not_labelled_as_totals(tmp_path):
    table = make_data(np.cumsum(100 + DAYS % 5)).to_frame().select("date", total_cases="value")
    page = epitide.report(table, model="baseline", origins=0).to_html()
    assert "New cases per day" in page


def test_a_new_report_clears_its_old_tables_and_nothing_else(cases_file, tmp_path):
    (tmp_path / "rt.csv").write_text("mine")
    epitide.report(cases_file, tmp_path, **QUICK, **GENERATION)
    assert (tmp_path / "report_rt.csv").exists()
    epitide.report(cases_file, tmp_path, **QUICK)
    assert not (tmp_path / "report_rt.csv").exists()
    assert (tmp_path / "report_growth.csv").exists()
    assert (tmp_path / "rt.csv").read_text() == "mine"


def test_a_failure_while_saving_leaves_the_old_report_whole(cases_file, tmp_path, monkeypatch):
    out = tmp_path / "out"
    epitide.report(cases_file, out, **QUICK)
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    write = folder_module.write_spreadsheet_csv

    def until_the_disk_is_full(table, path):
        if "quantile" in table.columns:
            raise OSError("No space left on device")
        write(table, path)

    monkeypatch.setattr(folder_module, "write_spreadsheet_csv", until_the_disk_is_full)
    with pytest.raises(OSError, match="No space"):
        epitide.report(cases_file, out, seed=1, **QUICK)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


def test_the_input_is_never_replaced(cases_file, tmp_path):
    source = cases_file.rename(tmp_path / "report_data.csv")
    before = source.read_bytes()
    with pytest.raises(epitide.InputError, match="would replace an input"):
        epitide.report(source, **QUICK).save(tmp_path)
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--example"], "either a file or --example"),
        (["-o", "page.html"], "a report is a folder"),
        (["--model", "oracle"], "no forecast model 'oracle'"),
        (["--rates", "cori", "-o", "out"], "no rates model 'cori'"),
        (["--horizon", "0"], "The horizon is 0"),
        (["--origins", "-1", "-o", "out"], "-1"),
        (["--title", "Week 9"], "Add -o"),
    ],
)
def test_bad_usage_is_refused(cases_file, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert run(["report", str(cases_file), *arguments]) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [cases_file]


def test_without_a_folder_the_command_prints_each_verdict(cases_file, capsys):
    assert run(["report", str(cases_file), "--model", "baseline"]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"^up +growing", printed, re.MULTILINE)
    assert re.search(r"^down +declining", printed, re.MULTILINE)


def test_the_example_runs_on_defaults_and_says_that_it_is_simulated(tmp_path):
    assert run(["report", "--example", "-o", str(tmp_path)]) == 0
    page = text_of((tmp_path / "report.html").read_text("utf-8"))
    assert "Situation report Simulated data" in page
    assert "Error against the baseline" in page


def test_the_line_list_is_not_called_a_decline_and_shows_no_case_id(tmp_path):
    source = shared_path("data/layouts/ebola_simulated_linelist.xlsx")
    result = epitide.report(source, tmp_path, disease="ebola", **QUICK)
    assert result.to_frame()["verdict"][0] in ("growing", "likely growing", "unclear")
    ids = pl.read_excel(source, infer_schema_length=0)["case_id"].drop_nulls()
    ids = {case for case in ids if re.fullmatch(r"(?=.*\d)(?=.*[a-df])\w{6}", case)}
    written = text_of((tmp_path / "report.html").read_text("utf-8"))
    written += "".join(table.read_text("utf-8") for table in tmp_path.glob("*.csv"))
    assert len(ids) > 500
    assert ids.isdisjoint(re.findall(r"\w+", written))


def test_the_heading_names_the_disease_and_filter_and_the_page_its_licences(cases_file):
    html = epitide.report(cases_file, where="location=up", disease="measles", **QUICK).to_html()
    heading = text_of(re.search(r"(?s)<h1>.*?</h1>", html)[0]).lower()
    assert "measles" in heading
    assert "location: up" in heading
    assert "Copyright (c) 2015-2023, University of Washington Interactive Data Lab" in html


def test_an_unexplained_spike_is_said_before_anything_else():
    counts = np.r_[np.random.default_rng(0).poisson(20, 59), 1000]
    result = epitide.report(make_data(counts), origins=0, **GENERATION)
    row, page = result.to_frame().row(0, named=True), text_of(result.to_html())
    assert "1,000" in row["open_question"]
    assert page.index("1,000") < page.index(text_of(row["headline"]))
    assert row["last_week_lower_95"] < 300 < row["last_week_reported"]


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        (
            [6] * 20 + [0] * 51,
            r"No case for 51 days, since 20.Jan: about 0 forecast for the next 7",
        ),
        ([6] * 20 + [0] * 106 + [45, 12], "New cases after weeks with none"),
    ],
)
def test_an_outbreak_that_ended_or_began_again_is_said_to(counts, words):
    result = epitide.report(make_data(counts), disease="measles", origins=0)
    assert re.match(words, result.to_frame()["headline"][0])


def test_with_imports_the_headline_gives_cases_and_local_spread():
    imported = np.rint(10 * np.exp(0.045 * DAYS))
    local = np.rint(0.4 * np.r_[np.full(4, imported[0]), imported[:-4]] / (1 - 0.4 / 1.2))
    data = make_data(imported + local, companions={"imported": make_data(imported).signal})
    row = (
        epitide.report(data, model="baseline", origins=0, **GENERATION)
        .to_frame()
        .row(0, named=True)
    )
    assert (row["verdict"], row["doubling_days"]) == ("growing", pytest.approx(15.4, rel=0.2))
    assert re.search(
        r"^Growing .* 6\d% were imported\. Local spread is shrinking, with an Rt of 0\.[34]",
        row["headline"],
    )


def test_a_threshold_and_another_signal_are_shown(tmp_path):
    data = known_truth().of_locations([0, 1])
    visits = replace(data, signal=replace(data.signal, values=data.values / 50, kind="rate"))
    options = {"threshold": 1500, "signal": {"visits": visits}, "origins": 0}
    result = epitide.report(data, tmp_path, model=Scripted((50,)), **options)
    assert result.to_frame()["p_threshold"].to_list() == [1, 0]
    assert pl.read_csv(tmp_path / "report_threshold.csv")["threshold"].unique().to_list() == [1500]
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "above the threshold within the forecast: up " in text_of(html)
    assert '"LINE_2":"Visits"' in html


def test_groups_keep_their_columns_in_every_file(tmp_path):
    table = known_truth().of_locations([0, 1]).to_frame()
    table = table.select(
        "date", age=pl.col("location").replace({"up": "0-17", "down": "18+"}), cases="value"
    )
    for last in (-8, -1):
        options = {"by": "age", "as_of": table["date"][last], **QUICK, **GENERATION}
        epitide.report(table, tmp_path, previous=tmp_path if last == -1 else None, **options)
    for path in tmp_path.glob("*.csv"):
        written = pl.read_csv(path, infer_schema=False)
        if "location" in written.columns:
            assert set(written["location"].drop_nulls()) == {"all"}, path.name
            assert "age" in written.columns, path.name
    assert pl.read_csv(tmp_path / "report_changes.csv")["verdict_before"][0] == "growing"


def test_months_are_spoken_of_as_months(tmp_path):
    months = pl.date_range(date(2020, 1, 1), date(2021, 8, 1), "1mo", eager=True)
    table = pl.DataFrame(
        {"month": months.dt.strftime("%Y-%m"), "cases": np.rint(200 * 1.2 ** np.arange(20))}
    )
    result = epitide.report(table, tmp_path, cumulative=False, **QUICK, **GENERATION)
    assert re.search(r"by about \d+% a month.* in the last month", result.to_frame()["headline"][0])
    page = text_of((tmp_path / "report.html").read_text("utf-8"))
    assert "Monthly cases, to Aug 2021" in page
    assert "There is no Rt: a month holds" in page
    assert not re.search(r"\b(Next|Last|Peak|by) week", page)


@pytest.mark.parametrize(("smallest_cell", "hidden"), [(5, True), (1, False)])
def test_a_line_list_gets_its_tables_with_small_cells_hidden(tmp_path, smallest_cell, hidden):
    cases, options = line_list(), {"model": "baseline", "origins": 0, "population": 50_000}
    epitide.report(cases, tmp_path, smallest_cell=smallest_cell, **options)
    page = text_of((tmp_path / "report.html").read_text("utf-8"))
    assert f"Died {cases.filter(outcome='died').height} " in page
    assert f"All {cases.height} 50,000 {2 * cases.height}" in page
    assert re.search(r"onset to report averages (2\.[6-9]|3\.[0-4]) days", page)
    counts = pl.read_csv(tmp_path / "report_case_age_sex.csv")["cases"]
    assert counts.is_between(1, 4).any() != hidden
    assert "id0" not in page + "".join(path.read_text("utf-8") for path in tmp_path.glob("*.csv"))


def test_the_curves_of_a_line_lists_places_hide_small_counts_everywhere(tmp_path):
    cases = line_list(900).with_row_index("row")
    district = pl.when(pl.col("row") % 300 == 7).then(pl.lit("Hamlet"))
    district = district.when(pl.col("row") % 3 == 0).then(pl.lit("East")).otherwise(pl.lit("West"))
    cases = cases.with_columns(district=district).drop("row")
    options = {"location": "district", **QUICK, **GENERATION}
    epitide.report(cases, tmp_path / "a", as_of="2024-03-03", smallest_cell=1, **options)
    result = epitide.report(cases, tmp_path, previous=tmp_path / "a", **options)
    assert np.nansum(result.data.signal.as_reported[1]) == 3

    data = pl.read_csv(tmp_path / "report_data.csv", infer_schema_length=None)
    assert data.filter(location="Hamlet").select("reported", "value").count().row(0) == (0, 0)
    weeks = data["reported"].to_numpy().reshape(3, 10, 7).sum(axis=2)
    true_weeks = result.data.signal.as_reported.reshape(3, 10, 7).sum(axis=2)
    shown = ~np.isnan(weeks)
    assert shown[2].sum() >= 7 and weeks[shown] == pytest.approx(true_weeks[shown])
    # One hidden week alone would follow from the total of all places.
    assert ((~shown).sum(axis=0)[true_weeks[1] > 0] >= 2).all()
    assert result.to_frame().filter(location="Hamlet")["last_week_reported"].item() is None
    for name, column in [("backtest_forecasts", "observed"), ("revisions", "now")]:
        if (path := tmp_path / f"report_{name}.csv").exists():
            assert not pl.read_csv(path)[column].cast(pl.Float64).is_between(1, 4).any()
    hamlet = next(place for place in places(result._digest) if place.row == 1)
    keys = {row["key"] for chart in hamlet.charts.values() for row in chart["rows"]}
    assert not keys & {"REPORTED", "NOWCAST", "AVERAGE", "HAPPENED"}
    assert hamlet.sparkline.observed == "" and result.cori is None


def test_the_page_is_the_same_whether_or_not_its_templates_were_cached(tmp_path, monkeypatch):
    result = epitide.report(known_truth(), origins=0, model="baseline")
    monkeypatch.setattr("epitide.output.report.page.vega_script", str)
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: tmp_path / name)
    first = result.to_html()
    assert list((tmp_path / "epitide/templates").iterdir())
    assert result.to_html() == first
    (tmp_path / "file").touch()
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: tmp_path / "file" / name)
    assert result.to_html() == first


def test_a_very_large_file_keeps_to_its_newest_periods_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("epitide.api.report_parts.MOST_TREND_CELLS", 300)
    data = make_data(np.rint(np.outer([50, 80], np.exp(0.01 * np.arange(400)))))
    result = epitide.report(data, tmp_path, **QUICK, **GENERATION)
    assert pl.read_csv(tmp_path / "report_data.csv").height == 2 * 150
    assert "cover only the newest 150 days" in text_of(result.to_html())
    whole = epitide.rt(data, **GENERATION).quantities["rt"][2, :, -1]
    assert result.to_frame()["rt"].to_list() == pytest.approx(whole, abs=0.01)


def test_a_plan_is_shown_beside_the_forecast_that_it_changes(tmp_path):
    plan = tmp_path / "plan.csv"
    plan.write_text("change\n-50\n")
    result = epitide.report(
        known_truth().of_locations([0]), tmp_path, plan=plan, origins=0, **GENERATION
    )
    assert np.array_equal(result.scenario.baseline.paths, result.forecast.paths)
    averted = pl.read_csv(tmp_path / "report_scenario_impact.csv").filter(
        quantity="averted_percent"
    )
    assert 20 < averted["median"][0] < 95
    page = text_of((tmp_path / "report.html").read_text("utf-8"))
    assert re.search(r"What if .*50% lower.* Averted, % \d\d ", page)
    assert "Scenario, median" in str(result.scenario.plot().to_dict(validate=False))
