from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import epitide
from epitide.cli import run

FIRST = date(2021, 1, 2)


def weekly(name="admissions", places=("North", "South"), weeks=160, first=FIRST, level=100):
    dates = [first + timedelta(7 * week) for week in range(weeks)]
    season = level * np.exp(np.cos(2 * np.pi * np.arange(weeks) / 52.18))
    rng = np.random.default_rng(0)
    frames = ({"location": place, "date": dates, name: rng.poisson(season)} for place in places)
    return pl.concat(map(pl.DataFrame, frames))


def test_a_signal_is_a_column_a_file_or_a_files_column(tmp_path):
    main = weekly().with_columns(visits=pl.col("admissions") * 9)
    other = weekly("rna", ("south", "East"), first=FIRST - timedelta(3))
    other.write_csv(tmp_path / "sewage.csv")
    other.with_columns(flow=7).write_csv(tmp_path / "both.csv")
    asked = ["visits", tmp_path / "sewage.csv", f"{tmp_path / 'both.csv'}:rna"]
    signals = epitide.read(main, value="admissions", signal=asked, repair=False).signals
    assert list(signals) == ["visits", "sewage", "rna"]
    np.testing.assert_array_equal(signals["visits"].values.ravel(), main["visits"])
    assert signals["rna"].locations == ("South",)
    np.testing.assert_array_equal(signals["rna"].values[0], other["rna"][:160])


def test_a_signal_ends_where_the_data_known_at_the_origin_do():
    data = epitide.read(weekly(weeks=100), signal={"visits": weekly("visits")})
    for snapshot in (data, data.as_of("2022-01-04"), data.of_periods(0, 30)):
        assert snapshot.signals["visits"].timeline.last_day == snapshot.timeline.last_day


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        (weekly("visits", ("01", "02")), "places such as 01, 02"),
        (weekly("visits", first=date(2010, 1, 2)), "runs from 2010-01-02"),
        ("visits", "visits"),
        ("visits.csv", "no file visits.csv"),
    ],
)
def test_a_signal_that_does_not_match_names_the_cause(signal, cause):
    with pytest.raises(epitide.InputError, match=cause):
        epitide.forecast(weekly(), signal=signal)


@pytest.mark.parametrize(
    ("threshold", "level"), [(250, 250), ("1,200", 1200), ("5 per 100,000", 100), ("capacity", 321)]
)
def test_a_threshold_gives_the_share_of_paths_above_it(threshold, level):
    file = weekly().with_columns(capacity=321, population=2_000_000)
    result = epitide.forecast(file, value="admissions", threshold=threshold, model="baseline")
    table = result.exceedance()
    assert table["threshold"].unique().to_list() == [level]
    np.testing.assert_allclose(table["p_above"], (result.paths > level).mean(axis=0).ravel())
    ever = (result.paths.max(axis=2) > level).mean(axis=0)
    np.testing.assert_allclose(table["p_passed"][3::4], ever)


def test_the_usual_threshold_follows_the_season():
    result = epitide.forecast(weekly(), 30, threshold="usual", model="baseline")
    season = 100 * np.exp(np.cos(2 * np.pi * np.arange(160, 190) / 52.18))
    assert 1 < np.median(result.threshold / season) < 1.25
    with pytest.raises(epitide.InputError, match="2 earlier years"):
        epitide.forecast(weekly(weeks=60), threshold="usual", model="baseline")


def test_the_command_writes_the_chances_and_spares_a_signals_file(tmp_path):
    main, other, out = (str(tmp_path / name) for name in ("main.csv", "other.csv", "out.csv"))
    weekly().write_csv(main)
    weekly("visits").write_csv(other)
    assert run(["forecast", main, "--threshold", "0.5", "-o", out]) == 0
    assert pl.read_csv(out)["p_above"].min() == 1
    assert run(["forecast", main, "--signal", f"{other}:visits", "-o", other]) == 2
    assert run(["forecast", main, "--threshold", "5/100k"]) == 2


@pytest.mark.parametrize(("model", "is_idle"), [("baseline", True), ("ensemble", False)])
def test_a_model_that_has_no_use_for_a_signal_says_so(model, is_idle):
    result = epitide.forecast(weekly(), model=model, samples=20, signal=weekly("visits"))
    assert any("does not use other signals" in note.text for note in result.notes) == is_idle
