import shutil
from datetime import date

import numpy as np
import polars as pl
import pytest
from made_up_hubs import (
    ADMISSIONS,
    LEVELS,
    PEAK_SIZE,
    PEAK_WEEK,
    ROUND,
    TREND,
    Scripted,
    admissions,
    make_hub,
)
from support import shared_path

from epitide import InputError
from epitide.cli import run
from epitide.hub import score, submit

c = pl.col
FINAL = admissions(date(2014, 6, 1))


@pytest.fixture
def hub(tmp_path):
    hub = make_hub(tmp_path / "hub")
    series = FINAL.rename({"date": "target_end_date", "value": "observation"})
    series.with_columns(target=pl.lit(ADMISSIONS)).write_csv(hub / "target-data/time-series.csv")
    submit(admissions(), hub, "hub-baseline", model=Scripted())
    submit(admissions(), hub, "team-rising", model=Scripted((0, 60, 90, 120)))
    return hub


def one(result, model, target, horizon="", location="06"):
    wanted = {"model": model, "target": target, "horizon": horizon, "location": location}
    return result.scores.filter(**wanted).row(0, named=True)


def rewrite(hub, model, change):
    (path,) = (hub / "model-output" / model).iterdir()
    change(pl.read_csv(path, infer_schema=False)).write_csv(path)


def test_scores_match_hand_work_and_scoringrules(hub):
    scoringrules = pytest.importorskip("scoringrules")
    result = score(hub)
    # 06 goes from 732 to 839, a large increase, and peaks at 1,000 on the season's 12th week.
    assert one(result, "hub-baseline", ADMISSIONS, "0")["score"] == pytest.approx(107)
    (flat,) = (hub / "model-output/hub-baseline").iterdir()
    peak = pl.read_csv(flat, infer_schema=False).filter(target=PEAK_SIZE, location="06")
    levels, sizes = peak.select("output_type_id", "value").cast(pl.Float64).to_numpy().T
    missed_by = 2 * (levels * (1000 - sizes)).mean()
    assert one(result, "hub-baseline", PEAK_SIZE)["score"] == pytest.approx(missed_by)
    assert one(result, "hub-baseline", TREND, "0")["score"] == pytest.approx(2, abs=0.01)
    trend = one(result, "team-rising", TREND, "0")
    assert trend["score"] == pytest.approx(2 * 0.25**2, abs=1e-3)
    assert trend["log_score"] == pytest.approx(-np.log(0.75), abs=1e-3)
    # Flat paths tie over the 13 weeks from the newest reported one, four before the true peak.
    cumulative = np.arange(1, 14) / 13
    expected = ((cumulative - (np.arange(13) >= 4)) ** 2).sum()
    assert one(result, "hub-baseline", PEAK_WEEK)["score"] == pytest.approx(expected, rel=0.1)
    rows = pl.read_csv(
        hub / f"model-output/team-rising/{ROUND}-team-rising.csv", infer_schema=False
    )
    rows = rows.filter(target=ADMISSIONS, output_type="quantile", horizon="0", location="06")
    wis = scoringrules.crps_quantile(839.0, rows["value"].cast(float).to_numpy(), np.array(LEVELS))
    assert one(result, "team-rising", ADMISSIONS, "0")["score"] == pytest.approx(wis)


def test_ratios_use_shared_tasks_and_a_partial_model_is_not_ranked(hub):
    rewrite(hub, "team-rising", lambda rows: rows.filter(location="12"))
    result = score(hub)
    ours, theirs = (
        result.scores.filter(target=ADMISSIONS, location="12", model=name)["score"].sum()
        for name in ("team-rising", "hub-baseline")
    )
    table = result.summary().filter(target=ADMISSIONS)
    assert table.select("model", "rank", "shared_tasks", "relative").rows() == [
        ("hub-baseline", 1, 8, 1.0),
        ("team-rising", None, 4, pytest.approx(ours / theirs)),
    ]
    assert result.summary("horizon").filter(target=ADMISSIONS).height == 8


def test_levels_match_with_tolerance_and_what_is_unscored_is_reported(hub):
    before = score(hub).scores.filter(model="team-rising", target=ADMISSIONS)
    blurred = c("output_type_id").replace("0.15", "0.15000000000000002")
    rewrite(
        hub, "team-rising", lambda rows: rows.with_columns(blurred).remove(output_type_id="stable")
    )
    (hub / "model-output/team-broken").mkdir()
    (hub / f"model-output/team-broken/{ROUND}-team-broken.parquet").write_text("not parquet")
    result = score(hub)
    assert result.scores.filter(model="team-rising", target=ADMISSIONS).equals(before)
    said = " ".join(map(str, result.notes))
    assert "8 of team-rising's tasks are not scored" in said
    assert "team-broken.parquet is not scored" in said


def test_samples_stand_in_for_absent_quantiles(hub):
    rewrite(hub, "hub-baseline", lambda rows: rows.filter(output_type="sample"))
    assert one(score(hub), "hub-baseline", ADMISSIONS, "0")["score"] == pytest.approx(107)


def test_open_seasons_and_tied_peaks_are_not_scored(hub):
    partial = score(hub, truth=admissions(date(2014, 1, 25))).scores
    assert set(partial["target"]) == {ADMISSIONS, TREND}
    assert set(partial["horizon"]) == {"0", "1"}
    tied = FINAL.with_columns(c("value").clip(upper_bound=950))
    assert set(score(hub, truth=tied).scores.filter(target=PEAK_WEEK)["location"]) == {"12"}
    with pytest.raises(InputError, match="settle none"):
        score(hub, truth=admissions())


def test_a_replayed_model_scores_as_its_submission_would(hub):
    result = score(hub, model=Scripted((0, 60, 90, 120)), baseline="team-rising")
    ours = result.summary().filter(model="epitide:scripted")
    assert ours["relative"].to_list() == pytest.approx([1] * 4, abs=0.1)
    assert any("flatters" in note.text for note in result.notes)


def test_the_command_prints_and_writes_the_ranking(hub, tmp_path, capsys):
    assert run(["hub", "score", "--hub", str(hub)]) == 0
    assert f"{ADMISSIONS}: relative to hub-baseline" in capsys.readouterr().out
    assert run(["hub", "score", "--hub", str(hub), "--by", "round", "-o", f"{tmp_path}/r.csv"]) == 0
    assert pl.read_csv(tmp_path / "r.csv").height == 8
    assert run(["hub", "score", "--hub", str(hub), "-o", f"{hub}/target-data/time-series.csv"]) == 2


def test_flusight_scores_match_the_published_ones(tmp_path):
    day, model = date(2025, 1, 18), "FluSight-ensemble"
    for folder in ("hub-config", f"model-output/{model}"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(shared_path("data/flusight/tasks.json"), tmp_path / "hub-config")
    rows, peers = (
        pl.scan_parquet(shared_path(f"data/flusight/{name}.parquet"))
        .filter(model=model, reference_date=day)
        .collect()
        for name in ("forecasts", "peers")
    )
    rows.drop("model").rename({"quantile": "output_type_id"}).with_columns(
        target=pl.lit(ADMISSIONS), output_type=pl.lit("quantile")
    ).write_csv(tmp_path / f"model-output/{model}/{day}-{model}.csv")
    ours = score(tmp_path, truth=shared_path("data/flusight/truth.parquet")).scores
    both = ours.join(
        peers.cast({"horizon": pl.String, "location": pl.String}), on=["location", "horizon"]
    )
    assert both.height == ours.height == 53 * 4
    np.testing.assert_allclose(both["score"], both["wis"], rtol=1e-5)
    np.testing.assert_allclose(both["log_score"], both["wis_log"], rtol=1e-5)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.rstrip(),
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text + b'"two\nlines",,,,,,,\n',
    ],
)
def test_files_score_alike_however_their_lines_end(hub, damage):
    for day in ("2014-01-25", "2014-02-01"):
        submit(FINAL, hub, "hub-baseline", reference_date=day, model=Scripted())
    expected = score(hub).scores
    for path in sorted(hub.glob("model-output/hub-baseline/*"))[:2]:
        path.write_bytes(damage(path.read_bytes()))
    assert score(hub).scores.equals(expected)


def test_the_truth_is_the_whole_time_series_and_not_a_part_beside_it(hub):
    expected = score(hub).scores
    admissions().write_csv(hub / "target-data/time-series-first-weeks.csv")
    assert score(hub).scores.equals(expected)


@pytest.mark.parametrize("option", [{"seed": 1}, {"disease": "influenza"}, {"nowcast": False}])
def test_an_option_for_our_models_is_refused_without_one(hub, option):
    with pytest.raises(InputError, match="without --model"):
        score(hub, **option)
