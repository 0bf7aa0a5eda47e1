import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up_hubs import Scripted
from support import make_data

import epitide
from epitide.cli import COMMANDS, run
from epitide.core.files import refuse_overwriting
from epitide.core.levels import HUB_LEVELS


@pytest.fixture
def source(tmp_path):
    values = np.random.default_rng(0).poisson(np.linspace(100, 300, 30), (2, 30)).astype(float)
    values[1, -3:] = np.nan
    frame = make_data(values, 7, locations=("06", "NA")).to_frame()
    frame.select("location", "date", "value").drop_nulls().write_csv(tmp_path / "cases.csv")
    return str(tmp_path / "cases.csv")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_loads_no_heavy_library(command):
    script = (
        "import sys, epitide.cli as c; assert c.run([*sys.argv[1].split(), '--help']) == 0; "
        "assert not {'jax', 'polars', 'scipy', 'altair'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, command], capture_output=True, check=True)
    assert b"Usage" in done.stdout


def test_forecast_starts_after_the_newest_date_for_a_stale_place_too(source, tmp_path):
    assert run(["forecast", source, "--horizon", "2", "-o", str(tmp_path / "f.parquet")]) == 0
    table = pl.read_parquet(tmp_path / "f.parquet")
    assert table.columns == ["location", "date", "horizon", "quantile", "value"]
    assert table["quantile"].to_list() == HUB_LEVELS.tolist() * 4
    tasks = table.filter(quantile=0.5).select("location", pl.col("date").cast(str), "horizon")
    assert tasks.rows() == [
        (place, day, horizon)
        for place in ("06", "NA")
        for horizon, day in ((1, "2022-07-30"), (2, "2022-08-06"))
    ]


def test_without_output_the_table_goes_to_stdout_and_notes_to_stderr(source, capsys):
    assert run(["forecast", source]) == 0
    printed = capsys.readouterr()
    assert printed.out.split()[:3] == ["location", "date", "median"]
    forecast, peaks = (part.splitlines() for part in printed.out.split("\n\n"))
    assert len(forecast) == 9
    assert [line.split()[0] for line in peaks[1:]] == ["location", "06", "NA"]
    assert "p_peak_passed" in peaks[1]
    assert "inferred" in printed.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["forecast", "absent.csv"], "absent.csv"),
        (["forecast", "{}", "--horizon", "0"], "horizon is 0"),
        (["forecast", "{}", "--horizon", "soon"], "--horizon"),
        (["forecast", "{}", "--horizon", "100000"], "522"),
        (["forecast", "{}", "--seed", "-1"], "seed"),
        (["forecast", "{}", "--model", "cori"], "Choose from"),
        (["forecast", "{}", "--model", "baseline", "--history", "{}"], "history"),
        (["forecast", "{}", "--history", "{}"], "The history cannot be used"),
        (["report", "{}", "--history", "{}"], "The history cannot be used"),
        (["forecast", "{}", "-o", "f" * 300 + ".csv"], "Cannot write"),
        (["forecast", "{}", "--workers", "0"], "--workers"),
        (["forecast", "{}", "-o", "f.xlsx"], ".csv"),
        (["forecast", "{}", "-o", "{}"], "replace an input"),
        (["forecast", "{}", "-o", "{}/f.csv"], "cases.csv is a file"),
        (["backtest", "{}", "--as-of", "2022-01-10"], "too short"),
        (["backtest", "{}", "-o", "{}"], "Cannot write"),
        (["forecats", "{}"], "forecast"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(arguments, cause, source, capsys):
    before = pl.read_csv(source)
    assert run([argument.replace("{}", source) for argument in arguments]) == 2
    assert cause in capsys.readouterr().err
    assert pl.read_csv(source).equals(before)


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (KeyboardInterrupt(), "Stopped"),
        (pl.exceptions.ComputeError("No space left (os error 28)"), "No space"),
    ],
)
def test_a_write_that_is_cut_short_exits_1_and_leaves_nothing(
    failure, said, source, tmp_path, monkeypatch, capsys
):
    def write_parquet(_, path, **options):
        path.write_bytes(b"half")
        raise failure

    monkeypatch.setattr(pl.DataFrame, "write_parquet", write_parquet)
    assert run(["inspect", source, "-o", str(tmp_path / "table.parquet")]) == 1
    assert said in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["cases.csv"]


def test_a_url_too_long_to_be_a_path_is_no_input_file(source):
    refuse_overwriting(Path(source), "?query=" + "x" * 5000)


@pytest.mark.parametrize(("scale", "status"), [(1e-9, 2), (1e-4, 0)])
def test_rt_says_when_counts_are_really_fractions(scale, status, tmp_path, capsys):
    table = make_data(np.random.default_rng(0).poisson(200, 40) * scale).to_frame()
    table.select("date", cases="value").write_csv(tmp_path / "shares.csv")
    command = ["rt", str(tmp_path / "shares.csv"), "--disease", "covid-19", "--kind"]
    assert run([*command, "count"]) == status
    assert "pass --kind rate" in capsys.readouterr().err
    assert run([*command, "rate"]) == 0
    assert capsys.readouterr().out.split()[-1] == "ok"


def test_a_forecast_far_above_the_record_is_warned_of():
    data = make_data([[100] * 9, [10_000] * 9], 7)
    (warning,) = epitide.forecast(data, model=Scripted((200,))).notes
    assert "for p0 passes 5 times" in warning.text
    assert epitide.forecast(data, model=Scripted((0, 0, 9000))).notes == ()
