"""Delays, the serial interval and the fatality ratio, against known truth."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import epitide
from benchmarks.delays.outbreaks import DISEASES, day_label, growing_list, line_list, people
from epitide import InputError
from epitide.cli import run
from epitide.core.generation import gamma_interval
from epitide.outbreak import serial_interval
from epitide.outbreak.family import DelayDraws
from epitide.outbreak.pace import days_to_spare
from epitide.outbreak.posterior import posterior_draws

REAL = Path(__file__).parents[3] / "shared" / "data" / "line-lists"
FAST = DISEASES["fast"]


@pytest.fixture(scope="module")
def cases():
    return growing_list(FAST, np.random.default_rng(0), 3000)


def figures(result, quantity, **wanted):
    return result.summary().filter(quantity=quantity, **wanted).row(0, named=True)


@pytest.mark.parametrize(
    ("shape", "power", "reference"),
    [(2.5, 1, stats.gamma(2.5, scale=2)), (1, 1 / 1.7, stats.weibull_min(1.7, scale=6))],
)
def test_the_family_matches_scipy_and_rounded_dates(shape, power, reference):
    family = DelayDraws(*np.array([reference.mean(), shape, power])[:, None, None])
    assert family.sd.item() == pytest.approx(reference.std())
    assert family.quantile(0.95).item() == pytest.approx(reference.ppf(0.95))
    rng = np.random.default_rng(0)
    lags = (rng.random(200_000) + reference.rvs(200_000, random_state=rng)).astype(int)
    assert family.seen_by(15)[0] == pytest.approx(np.bincount(lags).cumsum()[:16] / 2e5, abs=0.004)


@pytest.mark.parametrize("sd", [1, 0.001])
def test_draws_match_a_normal_posterior(sd):
    def log_likelihood(points):
        return -(((points - 2) / sd) ** 2).sum(axis=1) / 2

    draws = posterior_draws(log_likelihood, 4, np.random.default_rng(0))
    exact_sd = sd / np.hypot(1, sd)
    assert draws.mean(axis=0) == pytest.approx(2 / (1 + sd**2), abs=0.15 * exact_sd)
    assert draws.std(axis=0) == pytest.approx(exact_sd, rel=0.12)


def test_a_growing_outbreak_gives_its_true_delays(cases):
    result = epitide.delays(cases)
    for quantity, truth in FAST.truth.items():
        assert figures(result, quantity)["estimate"] == pytest.approx(truth, rel=0.08), quantity
    so_far = result.to_frame().filter(statistic="so far")["estimate"].item()
    assert so_far < 0.7 * FAST.fatality
    assert result.distribution("onset_to_report").mean_days == pytest.approx(3, rel=0.08)
    assert result.distributions().group_by("delay").agg(pl.sum("probability"))[
        "probability"
    ].to_list() == pytest.approx([1] * 5)


def test_later_events_change_nothing():
    everyone = people(FAST, np.random.default_rng(1), 2500)
    day = int(everyone["report"].sort()[250])
    then, later = (
        epitide.delays(line_list(everyone, last), as_of=day_label(day)).to_frame()
        for last in (day, day + 9)
    )
    assert later.height > 20
    assert later.equals(then)


def test_a_mistyped_date_hardly_moves_a_delay(cases):
    clean = cases.head(200).select("case_id", "date_onset", "date_report")
    early = pl.col("date_onset") - pl.duration(
        days=60 * (pl.col("case_id") == clean["case_id"][50])
    )
    before, after = (
        figures(epitide.delays(frame), "onset_to_report")["estimate"]
        for frame in (clean, clean.with_columns(early))
    )
    assert after == pytest.approx(before, rel=0.04)


def test_outcomes_never_entered_leave_both_readings_in_range():
    everyone = people(FAST, np.random.default_rng(1), 1500).head(1500)
    finished = line_list(everyone, 200).select("case_id", "date_onset", "date_outcome", "outcome")
    lost = finished.with_columns(
        pl.when(pl.col("case_id") % 3 > 0).then(pl.col("date_outcome", "outcome"))
    )
    found = figures(epitide.delays(lost), "fatality_ratio")
    recorded = (lost["outcome"] == "died").sum() / lost.height
    assert found["lower_95"] < recorded < 1.5 * recorded < found["upper_95"]


@pytest.mark.parametrize("step", [1, 7])
def test_the_fatality_ratio_from_counts(step):
    days = np.arange(140)
    cases = 30 * np.exp(0.035 * days + 0.7 * np.sin(days / 11))
    to_death = np.diff(stats.gamma(4, scale=4).cdf(np.arange(-0.5, 99)))
    deaths = np.random.default_rng(0).poisson(0.05 * np.convolve(cases, to_death)[:140])
    frame = pl.DataFrame(
        {
            "date": [date(2024, 1, 7) + timedelta(int(day)) for day in days[::step]],
            "new_cases": cases.reshape(-1, step).sum(axis=1).round(),
            "new_deaths": deaths.reshape(-1, step).sum(axis=1),
        }
    )
    assert deaths.sum() / cases.sum() < 0.04
    middle = pl.int_range(pl.len()).is_between(frame.height // 3, frame.height - 3)
    some_deaths = frame.with_columns(pl.when(middle).then("new_deaths"))
    for rows in (frame, frame.tail(frame.height * 3 // 5), some_deaths):
        for delay in ({}, {"death_delay_days": 16, "death_delay_sd": 8}):
            result = epitide.delays(rows, deaths="new_deaths", cumulative=False, **delay)
            assert figures(result, "fatality_ratio")["estimate"] == pytest.approx(0.05, rel=0.1)


def test_steady_growth_does_not_pile_the_ratio_up_at_one():
    days = np.arange(45)
    cases = np.round(2 * np.exp(0.12 * days))
    to_death = np.diff(stats.gamma(4, scale=2).cdf(np.arange(-0.5, 99)))
    deaths = np.round(0.5 * np.convolve(cases, to_death)[:45])
    frame = pl.DataFrame(
        {"date": [day_label(int(day)) for day in days], "new_cases": cases, "new_deaths": deaths}
    )
    found = figures(epitide.delays(frame, deaths="new_deaths"), "fatality_ratio")
    assert found["estimate"] == pytest.approx(0.5, rel=0.15)
    assert found["upper_95"] < 0.95


@pytest.mark.parametrize(("early_wait", "late_wait"), [(12, 2), (2, 6), (4, 4)])
def test_old_cases_are_judged_by_todays_wait_for_a_report(early_wait, late_wait):
    rows = [
        (day_label(day), day_label(day + (early_wait if day < 20 else late_wait)))
        for day in range(60 - late_wait)
        for _ in range(10)
    ]
    frame = pl.DataFrame(rows, ["onset", "report_date"], orient="row")
    listed = epitide.read(frame, repair=False).line_list
    spare = days_to_spare(listed, np.random.default_rng(0))
    assert np.median(spare[:10]) == 59 - late_wait
    assert spare.min() == 0


def test_too_few_pairs_get_a_message(cases):
    few = cases.head(9)
    result = epitide.delays(few, line_list=True)
    assert result.to_frame()["quantity"].to_list() == ["days_since_last_case"]
    assert "There is no delay from onset to report: fewer than 10" in " ".join(
        map(str, result.notes)
    )
    with pytest.raises(InputError, match="fewer than 10"):
        serial_interval(result.data)
    with pytest.raises(InputError, match="who infected whom"):
        serial_interval(epitide.read(cases.drop("infector"), repair=False))


def test_a_list_too_young_to_show_its_delay_says_so():
    pairs = [
        (day_label(a), day_label(b))
        for a in range(5)
        for b in range(a, 5)
        for _ in range(b - a + 1)
    ]
    result = epitide.delays(pl.DataFrame(pairs, ["onset", "report_date"], orient="row"))
    assert "onset_to_report" not in result.summary()["quantity"]
    assert "followed long enough" in " ".join(map(str, result.notes))


def test_outcomes_in_codes_are_not_guessed(cases):
    result = epitide.delays(cases.head(60).with_columns(outcome=pl.col("case_id") % 2 + 1))
    assert "fatality_ratio" not in result.summary()["quantity"]
    assert "unknown words or codes" in result.notes[0].text


def test_a_spreadsheets_serial_dates_are_dates(cases):
    serials = cases.head(60).with_columns(pl.col(pl.Date).cast(pl.Int32) + 25_569)
    assert epitide.delays(serials).to_frame().equals(epitide.delays(cases.head(60)).to_frame())


def test_a_preset_counts_for_less_as_pairs_grow(cases):
    preset, means = gamma_interval(4.6, 2), []
    for count in (25, 3000):
        data = epitide.read(cases.head(count), repair=False)
        own, both = serial_interval(data), serial_interval(data, preset)
        assert both.mean_se_days < own.mean_se_days
        means.append((both.mean_days - own.mean_days) / (preset.mean_days - own.mean_days))
    assert 1 > means[0] > 0.15 > 0.02 > means[1] > 0


def test_the_lists_interval_becomes_the_generation_interval(cases):
    data = epitide.read(cases.head(200), generation_from_list=True, disease="flu", repair=False)
    (interval,) = data.generation
    assert interval.mean_days == pytest.approx(FAST.truth["serial_interval"], rel=0.15)
    assert interval.mean_se_days > 0
    assert interval.disease == "influenza"


def test_cases_may_fall_ill_before_their_infectors():
    rng = np.random.default_rng(0)
    first, lags = rng.integers(20, 40, 400), rng.normal(4, 4, 400).round().astype(int)
    frame = pl.DataFrame(
        {
            "case_id": range(800),
            "infector": [None] * 400 + list(range(400)),
            "onset": [day_label(int(day)) for day in (*first, *(first + lags))],
        }
    )
    result = epitide.delays(frame, as_of=day_label(90))
    assert figures(result, "serial_interval")["estimate"] == pytest.approx(lags.mean(), abs=0.2)


def test_a_contacts_file_gives_what_a_column_does_and_no_id_gets_out(cases, tmp_path, capsys):
    named = cases.head(150).with_columns(
        pl.format("Zxqv{}", pl.col(c)).alias(c) for c in ("case_id", "infector")
    )
    named.drop("infector").write_csv(tmp_path / "list.csv")
    named.select(source="infector", target="case_id").drop_nulls().write_csv(tmp_path / "links.csv")
    flags = ["--contacts", str(tmp_path / "links.csv"), "-o", str(tmp_path / "out.csv")]
    assert run(["delays", str(tmp_path / "list.csv"), *flags]) == 0
    written = pl.read_csv(tmp_path / "out.csv")
    assert written["estimate"].to_list() == pytest.approx(
        epitide.delays(named).to_frame()["estimate"].to_list()
    )
    assert "Zxqv" not in "".join(capsys.readouterr()) + written.write_csv()
    (tmp_path / "links.csv").write_text("from,to\nZxqvA,ZxqvB\n")
    assert run(["delays", str(tmp_path / "list.csv"), *flags]) == 2
    assert "Zxqv" not in capsys.readouterr().err


def test_each_group_has_its_own_delays(cases):
    is_slow = pl.col("case_id") % 2 == 1
    frame = cases.head(500).select(
        "case_id",
        "date_report",
        date_onset=pl.col("date_onset") - pl.duration(days=5 * is_slow),
        sex=pl.when(is_slow).then(pl.lit("m")).otherwise(pl.lit("f")),
    )
    result = epitide.delays(frame, by="sex")
    f, m, both = (figures(result, "onset_to_report", sex=sex) for sex in ("f", "m", "all"))
    assert m["estimate"] - f["estimate"] == pytest.approx(5, abs=1)
    assert both["n"] == f["n"] + m["n"] == 500


def test_a_total_does_not_give_away_a_groups_few_deaths():
    onsets = [day_label(day % 50) for day in range(200)]
    outcomes = ["died"] * 22 + ["recovered"] * 178
    for few, shown in ((2, ["all"]), (8, ["f", "m", "all"])):
        sexes = ["f"] * few + ["m"] * (120 - few) + ["f"] * 80
        frame = pl.DataFrame({"onset": onsets, "outcome": outcomes, "sex": sexes})
        result = epitide.delays(frame, by="sex").summary()
        assert result.filter(quantity="fatality_ratio")["sex"].to_list() == shown


def test_the_chance_of_being_over_rises_with_the_silence():
    onsets = [day_label(day) for day in (0, 9, 12, 14, 15, 22, 25, 26, 30, 41, 44)]
    frame, chances = pl.DataFrame({"onset": onsets}), []
    for silence in (0, 21, 42, 120):
        result = epitide.delays(frame, disease="ebola", as_of=day_label(44 + silence))
        assert figures(result, "days_since_last_case")["estimate"] == silence
        chances.append(figures(result, "chance_over")["estimate"])
    assert chances == sorted(chances)
    assert chances[0] < 0.4 < 0.85 < chances[2] < 0.99 < chances[3]
    days = [day_label(day) for day in range(87)]
    counts = pl.DataFrame({"date": days, "cases": [onsets.count(day) for day in days]})
    same = figures(epitide.delays(counts, disease="ebola"), "chance_over")["estimate"]
    assert same == pytest.approx(chances[2])


@pytest.mark.skipif(not REAL.exists(), reason="the reference data are not here")
def test_published_figures_lie_in_range():
    mers = epitide.delays(
        REAL / "mers_korea_2015.csv", contacts=REAL / "mers_korea_2015_contacts.csv"
    )
    h7n9 = epitide.delays(REAL / "h7n9_china_2013.csv")
    # Cowling and others, 2015; Yu and others, 2013.
    for result, quantity, published in (
        (mers, "serial_interval", 12.6),
        (mers, "fatality_ratio", 0.21),
        (h7n9, "fatality_ratio", 0.36),
    ):
        found = figures(result, quantity)
        assert found["lower_95"] < published < found["upper_95"]
