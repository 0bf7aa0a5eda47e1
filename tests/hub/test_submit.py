import shutil
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_hubs import (
    ADMISSIONS,
    CLASSES,
    LEVELS,
    NAME,
    NEWEST,
    PEAK_SIZE,
    PEAK_WEEK,
    ROUND,
    ROUNDS,
    TREND,
    VISITS,
    Scripted,
    admissions,
    make_hub,
    optional,
    output,
    required,
    samples,
    task,
    weeks,
)
from support import make_data, shared_path

import epitide
from epitide import InputError
from epitide.cli import run
from epitide.core.forecast import Forecast
from epitide.hub import score, submit, validate
from epitide.hub.config.flusight import TREND_CLASSES, trend_classes
from epitide.hub.rows.paths import with_recent_past
from epitide.hub.rows.revisions import with_late_revisions

c = pl.col


@pytest.fixture
def hub(tmp_path):
    return make_hub(tmp_path / "hub")


def send(hub, data=None, **options):
    options = {"model": "baseline", "overwrite": True} | options
    return submit(admissions() if data is None else data, hub, "team-model", **options)


def values(result, target, **wanted):
    rows = result.rows.filter(target=target, **{"location": "06"} | wanted)
    return dict(rows.select("output_type_id", "value").iter_rows())


def said(result):
    return " ".join(map(str, result.notes))


def visits(scale=1e-4):
    return admissions().with_columns(c("value") * scale)


@pytest.mark.parametrize(
    ("change", "population", "horizon", "expected"),
    [
        (9, 1e4, 0, "stable"),
        (-10, 1e4, 0, "large_decrease"),
        (29, 1e7, 0, "stable"),
        (30, 1e7, 0, "increase"),
        (169, 1e7, 0, "increase"),
        (170, 1e7, 0, "large_increase"),
        (-50, 1e7, 1, "decrease"),
        (-300, 1e7, 1, "large_decrease"),
        (69, 1e7, 2, "stable"),
        (400, 1e7, 2, "large_increase"),
        (99, 1e7, 3, "stable"),
        (499, 1e7, 3, "increase"),
    ],
)
def test_trend_classes_at_their_edges(change, population, horizon, expected):
    (position,) = trend_classes(np.array([change]), np.array([population]), horizon, 0)
    assert TREND_CLASSES[position] == expected


def test_every_target_follows_from_known_paths(hub):
    # 06 has 732 in the newest week, and its thresholds at horizon 0 are 6 and 34 admissions.
    result = send(hub, model=Scripted((-40, 5, 20, 20)))
    assert result.path == hub / "model-output/team-model" / NAME
    assert result.reference_date == ROUND
    first = values(result, ADMISSIONS, output_type="quantile", target_end_date=ROUND, horizon=0)
    last = values(result, ADMISSIONS, output_type="quantile", horizon=3)
    assert (first["0.025"], first["0.975"], last["0.025"], last["0.975"]) == (692, 752, 572, 812)
    chances = [values(result, TREND, horizon=0)[name] for name in CLASSES]
    assert chances == pytest.approx([0.25, 0, 0.25, 0.5, 0], abs=1e-3)
    assert min(chances) > 0
    # The falling quarter peaked in the week already reported; the rest rise to the season's end.
    peak_week, peak_size = values(result, PEAK_WEEK), values(result, PEAK_SIZE)
    # That week may yet be revised, which moves a few paths.
    assert peak_week[str(NEWEST)] == pytest.approx(0.25, abs=0.03)
    assert peak_week["2014-04-05"] == pytest.approx(0.75, abs=0.03)
    assert peak_size["0.025"] == pytest.approx(732, rel=0.06)
    assert peak_size["0.975"] == 732 + 12 * 20
    drawn = result.rows.filter(output_type="sample", location="06").sort("horizon")
    paths = drawn.group_by("output_type_id").agg("value")["value"].to_list()
    assert sorted(paths) == [
        [732 + step * n for n in range(1, 5)] for step in [-40] * 5 + [5] * 5 + [20] * 10
    ]
    assert validate(result.path, hub).valid


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_hubdata_reads_the_file_back(hub, file_format):
    hubdata = pytest.importorskip("hubdata")
    result = send(hub, [admissions(), visits()], format=file_format)
    theirs = pl.DataFrame(hubdata.connect_hub(hub).get_dataset().to_table())
    assert theirs["model_id"].unique().to_list() == ["team-model"]
    assert theirs.select(result.rows.columns).equals(result.rows)
    assert {p.rule for p in validate(result.path, hub).problems} == {
        "metadata_filled",
        "submission_time",
    }


def test_visits_are_added_as_proportions_without_samples(hub):
    assert VISITS not in send(hub).rows["target"]
    shares = send(hub, [visits(), admissions()], model=Scripted())
    percents = send(hub, visits(1e-2), kind="percent", model=Scripted())
    for result in (shares, percents):
        assert values(result, VISITS, horizon=0) == pytest.approx(
            dict.fromkeys(map(str, LEVELS), 0.0732)
        )
    with pytest.raises(InputError, match="--kind percent"):
        send(hub, visits(1e-2), target=VISITS)


def releases(lag_days):
    """Each release shows 80% of its newest week, and is dated `lag_days` after that week."""
    parts = []
    for newest in map(date.fromisoformat, weeks(date(2013, 10, 5), 17)):
        late = pl.when(date=newest).then((c("value") * 0.8).round()).otherwise("value")
        parts.append(
            admissions(newest).select(
                as_of=newest + timedelta(lag_days),
                target=pl.lit(ADMISSIONS),
                target_end_date="date",
                location="location",
                observation=late,
            )
        )
    counts = pl.concat(parts)
    return pl.concat([counts, counts.with_columns(c("observation") / 1e4, target=pl.lit(VISITS))])


@pytest.mark.parametrize("lag_days", [0, 4, 7])
def test_a_past_round_sees_only_its_own_release_and_nowcasts_it(hub, tmp_path, lag_days):
    path = tmp_path / "time-series.parquet"
    releases(lag_days).write_parquet(path)
    model = Scripted()
    result = send(hub, path, reference_date=ROUND, model=model)
    assert {data.timeline.label(data.timeline.last_day) for data in model.seen} == {NEWEST}
    assert model.seen[0].signal.as_reported[0, -1] == 586
    assert values(result, ADMISSIONS, horizon=-1)["0.5"] == pytest.approx(732, rel=0.08)
    assert set(result.forecasts) == {ADMISSIONS, VISITS}
    assert "flatters" not in said(result)


def test_a_passed_peak_is_never_certain(hub):
    result = send(hub, admissions(date(2014, 3, 15)), model=Scripted((-50,)))
    low, middle, high = (values(result, PEAK_SIZE)[level] for level in ("0.025", "0.5", "0.975"))
    assert 800 < low < 950 < middle == 1000 < 1050 < high < 1250
    assert 0.8 < max(values(result, PEAK_WEEK).values()) < 0.99


@pytest.mark.parametrize(("factor", "median"), [(1, 1000), (1.1, 1100)])
def test_a_passed_peak_moves_as_other_places_old_weeks_have(factor, median):
    days = [date(2014, 1, 25), date(2014, 2, 22), date(2014, 3, 15)]
    parts = [admissions(day).filter(location="06").with_columns(as_of=day) for day in days]
    parts = [part.with_columns((c("value") / factor).round().cast(int)) for part in parts[:2]] + [
        parts[2]
    ]
    places = pl.DataFrame({"location": [f"place {n}" for n in range(100)]})
    rows = pl.concat(parts).drop("location").join(places, how="cross")
    data = epitide.read(rows, version_column="as_of", nowcast=False, cumulative=False)
    ended = Forecast(model="test", data=data, paths=np.zeros((50, 100, 1), np.float32))
    rng = np.random.default_rng(0)
    whole = with_late_revisions(with_recent_past(ended, data.timeline.first_day, rng), data, rng)
    assert np.median(whole.paths.max(axis=2)) == pytest.approx(median, rel=0.015)


def test_another_diseases_file_gets_a_warning(hub, tmp_path):
    for name, topic in (("covid-admissions.csv", "warning"), ("flu-admissions.csv", "inferred")):
        admissions().write_csv(tmp_path / name)
        notes = send(hub, tmp_path / name).notes
        assert [note.topic for note in notes if "gives the hub's" in note.text] == [topic]


def test_a_time_series_split_over_folders(hub, tmp_path):
    for (day,), rows in releases(4).partition_by("as_of", as_dict=True, include_key=False).items():
        (tmp_path / f"time-series/as_of={day}").mkdir(parents=True)
        rows.write_parquet(tmp_path / f"time-series/as_of={day}/part.parquet")
    whole = send(hub, releases(4), target=ADMISSIONS)
    assert send(hub, tmp_path / "time-series", target=ADMISSIONS).rows.equals(whole.rows)
    assert whole.reference_date == date(2014, 2, 1)


def test_later_data_change_nothing_and_the_seed_decides_the_rest(hub):
    first = send(hub).path.read_bytes()
    later = send(hub, admissions(date(2014, 3, 1)), reference_date=str(ROUND))
    assert later.path.read_bytes() == first
    assert "flatters" in said(later)
    assert send(hub, seed=1).path.read_bytes() != first


def test_stale_data_shift_no_dates(hub):
    result = send(hub, reference_date="2014-02-01", model=Scripted((10,)))
    assert "stale" in said(result)
    assert values(result, ADMISSIONS, horizon=0, target_end_date=date(2014, 2, 1))["0.5"] == 762
    assert values(result, TREND, horizon=0)["increase"] > 0.99
    one_late = send(hub, admissions().remove(location="12", date=NEWEST))
    assert "The data for 12 are stale" in said(one_late)
    assert one_late.rows.filter(location="12").height == one_late.rows.height / 2


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (admissions(date(2013, 10, 5)), {}, "long before the hub's next round"),
        (admissions(date(2014, 4, 5)), {}, "after the hub's last round"),
        (admissions(), {"reference_date": "2014-01-16"}, "nearest is 2014-01-18"),
        (admissions(), {"target": "wk inc rsv hosp"}, "has no series"),
        (admissions(), {"format": "csv", "output": "x.parquet"}, "Leave out --format"),
        (admissions().with_columns(c("date") - timedelta(1)), {}, "end on a Friday"),
        (admissions().with_columns(c("location") + "x"), {}, "but the hub has 06, 12"),
        (admissions().with_columns(target=pl.lit("wk inc rsv hosp")), {}, "but the hub asks"),
        ([admissions(), admissions()], {}, "Two of the files"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(hub, data, options, words):
    with pytest.raises(InputError, match=words):
        send(hub, data, **options)
    assert not list((hub / "model-output").iterdir())


def test_rows_that_the_hub_would_refuse_are_not_written(tmp_path):
    places = required(["06", "12", "99"])
    hub = make_hub(tmp_path, [task(ADMISSIONS, {"quantile": output(LEVELS)}, location=places)])
    with pytest.raises(InputError, match="lacks the required location 99"):
        send(hub)
    assert not list((hub / "model-output").iterdir())


def test_replacing_needs_saying_so_and_keeps_the_teams_metadata(hub):
    first = send(hub, overwrite=False)
    metadata = hub / "model-metadata/team-model.yml"
    assert 'team_abbr: "team"' in metadata.read_text()
    assert "email: FILL IN" in metadata.read_text()
    metadata.write_text("team_name: ours")
    for file_format in ("csv", "parquet"):
        with pytest.raises(InputError, match="--overwrite"):
            send(hub, overwrite=False, format=file_format)
    second = send(hub, format="parquet")
    assert list(first.path.parent.iterdir()) == [second.path]
    assert metadata.read_text() == "team_name: ours"


def test_locations_by_name_or_without_their_zero(hub):
    expected = send(hub, model=Scripted()).rows
    for spelling in ({"06": "Northland", "12": "southland"}, {"06": "6"}):
        data = admissions().with_columns(c("location").replace(spelling))
        assert (
            send(hub, data, model=Scripted())
            .rows.sort("location", maintain_order=True)
            .equals(expected.sort("location", maintain_order=True))
        )


def test_a_failed_location_gets_a_named_fallback(hub):
    result = send(hub, model=Scripted(fails=("12",)))
    assert result.forecasts[ADMISSIONS].substitutes == {"12": "baseline"}
    assert "12 has the baseline's forecast" in said(result)
    assert result.rows.filter(location="12").height == result.rows.height / 2


def test_a_european_hub_counts_horizons_from_its_own_calendar(tmp_path):
    ids = {
        "reference_date": None,
        "origin_date": optional(weeks(date(2014, 1, 1), 8)),
        "target_end_date": optional(weeks(date(2013, 12, 15), 16)),
        "horizon": optional([-1, 0, 1, 2, 3, 4]),
    }
    outputs = {"quantile": output(LEVELS, True), "median": output(None)}
    names = ("ILI incidence", "ARI incidence")
    tasks = [task(name, outputs, units="cases per 100,000", **ids) for name in names]
    hub = make_hub(tmp_path, tasks, column="origin_date", due=0, formats=["csv"])
    path = hub / "target-data/latest-ARI_incidence.csv"
    sundays = (c("date") + timedelta(1)).alias("truth_date")
    admissions().select("location", sundays, c("value") / 8).write_csv(path)
    with pytest.raises(InputError, match="which date each horizon"):
        send(hub, path)
    (hub / "supporting-files").mkdir()
    calendar = "origin_date,horizon,target_end_date\n2014-01-01,1,2013-12-29\n"
    (hub / "supporting-files/forecasting_weeks.csv").write_text(calendar)
    result = send(hub, path, model=Scripted((1,)))
    medians = result.rows.filter(output_type="median", location="06")
    assert result.path.name == "2014-01-22-team-model.csv"
    assert medians.select("target", "horizon", "target_end_date", "value").rows() == [
        ("ARI incidence", h, date(2014, 1, 12) + timedelta(weeks=h), 91.5 + h) for h in (1, 2, 3, 4)
    ]
    shutil.rmtree(hub / "supporting-files")
    assert send(hub, path, model=Scripted((1,))).rows.equals(result.rows)


def test_a_window_left_open_for_late_files_shifts_no_horizon(tmp_path):
    model = Scripted()
    hub = make_hub(tmp_path, due=333)
    result = send(hub, admissions(date(2014, 3, 1)), reference_date=ROUND, model=model)
    assert model.seen[0].timeline.label(model.seen[0].timeline.last_day) == NEWEST
    assert result.rows["horizon"].min() == 0


def test_a_target_asked_again_in_a_later_season_with_other_places_and_levels(tmp_path):
    def season(rounds, places, levels):
        ids = {"reference_date": optional(rounds), "horizon": required([0])}
        ids |= {"location": required(places), "target": required([ADMISSIONS])}
        return task(ADMISSIONS, {"quantile": output(levels, True)}, **ids)

    tasks = [season(ROUNDS[:4], ["Austin"], LEVELS[2:5]), season(ROUNDS[4:], ["austin"], LEVELS)]
    hub = make_hub(tmp_path, tasks)
    data = (
        admissions(date(2014, 3, 1)).filter(location="06").with_columns(location=pl.lit("Austin"))
    )
    first, later = (send(hub, data, reference_date=day) for day in (ROUNDS[0], ROUND))
    assert first.summary().rows() == [(ADMISSIONS, "quantile", 1, 3)]
    assert later.rows["location"].to_list() == ["austin"] * len(LEVELS)
    scored = score(hub, truth=data).scores
    assert scored.select("round", "location").rows() == [
        (ROUNDS[0], "Austin"),
        (str(ROUND), "austin"),
    ]
    misnamed = later.path.rename(later.path.with_name(f"{ROUNDS[-1]}-team-model.csv"))
    assert [problem.rule for problem in validate(misnamed, hub).errors][:1] == ["match_round_id"]


@pytest.mark.parametrize("compound", [None, (), ("location",), ("location", "horizon")])
def test_any_shape_of_samples_with_cdf_and_mean(tmp_path, compound):
    outputs = {
        "sample": samples(200, id_type="integer", compound=compound),
        "cdf": output([1000, 740, 90.5], maximum=1),
        "mean": output(None),
    }
    hub = make_hub(tmp_path, [task("wk inc rsv hosp", outputs)])
    result = send(hub, model=Scripted((0, 10)), format="parquet")
    assert validate(result.path, hub).valid
    rows = result.rows.filter(location="06", horizon=0)
    assert rows.filter(output_type="cdf")["value"].to_list() == [0, 0.5, 1]
    assert rows.filter(output_type="mean")["value"].item() == 737
    groups = {None: 8, (): 1, ("location",): 2, ("location", "horizon"): 8}[compound]
    assert result.rows.filter(output_type="sample")["output_type_id"].n_unique() == 200 * groups


def test_another_task_column_is_chosen_with_where(tmp_path):
    ages = optional(["0-17", "18+"])
    hub = make_hub(tmp_path, [task(ADMISSIONS, {"quantile": output(LEVELS)}, age_group=ages)])
    with pytest.raises(InputError, match="--where age_group="):
        send(hub)
    data = admissions().with_columns(age_group=pl.lit("18+"))
    assert set(send(hub, data, where={"age_group": "18+"}).rows["age_group"]) == {"18+"}


@settings(max_examples=15, deadline=None, derandomize=True)
@given(log_sd=st.floats(0.02, 0.2), step_sd=st.floats(0.12, 0.3))
def test_a_nowcasts_doubt_is_not_counted_twice_in_a_change(log_sd, step_sd):
    rng = np.random.default_rng(0)
    data, draws = make_data([1e4] * 5, 7), 1e4 * np.exp(rng.normal(0, log_sd, (4000, 1, 1)))
    incomplete = np.arange(5)[None] == 4
    data = replace(data, signal=replace(data.signal, draws=draws, incomplete=incomplete))
    paths = 1e4 * np.exp(rng.normal(0, np.hypot(log_sd, step_sd), (4000, 1, 1)))
    forecast = Forecast(model="m", data=data, paths=paths.astype(np.float32))
    whole = with_recent_past(forecast, data.timeline.last_day, rng)
    past, ahead = np.log(whole.paths[:, 0].T)
    assert past.std() == pytest.approx(log_sd, rel=0.06)
    assert (ahead - past).std() == pytest.approx(step_sd, rel=0.06)


def test_the_command_writes_a_draft_and_its_plots(hub, tmp_path, capsys):
    admissions().write_csv(tmp_path / "data.csv")
    flags = ["--hub", str(hub), "--model-id", "team-model", "--model", "baseline"]
    draft = ["-o", str(tmp_path / "draft"), "--plots", str(tmp_path / "plots.html")]
    assert run(["hub", "submit", str(tmp_path / "data.csv"), *flags, *draft]) == 0
    assert PEAK_WEEK in capsys.readouterr().out
    assert validate(tmp_path / "draft" / NAME, hub).valid
    assert (tmp_path / "plots.html").read_text("utf-8").count("<svg") == 2
    assert not list((hub / "model-output").iterdir())
    over_input = ["-o", str(tmp_path / "data.csv"), "--overwrite"]
    assert run(["hub", "submit", str(tmp_path / "data.csv"), *flags, *over_input]) == 2
    assert "replace an input" in capsys.readouterr().err


def test_flusights_own_file_and_configuration(tmp_path):
    for folder, name in (("hub-config", "tasks.json"), ("auxiliary-data", "locations.csv")):
        (tmp_path / folder).mkdir()
        shutil.copy(shared_path(f"data/flusight/{name}"), tmp_path / folder)
    result = send(tmp_path, shared_path("data/flusight/target-hospital-admissions_2025-01-15.csv"))
    assert result.reference_date == date(2025, 1, 18)
    assert result.summary().rows() == [
        (ADMISSIONS, "quantile", 53, 53 * 4 * 23),
        (ADMISSIONS, "sample", 53, 53 * 4 * 100),
        (TREND, "pmf", 53, 53 * 4 * 5),
        (PEAK_SIZE, "quantile", 53, 53 * 23),
    ]
    # The configuration lists the peak weeks of 2025/26.
    assert "of another season" in said(result)
    assert validate(result.path, tmp_path).valid
