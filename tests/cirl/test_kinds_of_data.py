"""Months, stocks, groups, and a disease whose generation interval changed."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from support import make_data

import epitide
from epitide.core.cadence import Cadence
from epitide.core.diseases import disease_interval
from epitide.core.timeline import EPOCH, Timeline


def steady_rt(disease, growth):
    interval = disease_interval(disease)
    return 1 / (interval.pmf @ np.exp(-growth * interval.lags))


def monthly(growth, months=24):
    timeline = Timeline((date(2020, 1, 31) - EPOCH).days, months, Cadence.MONTH)
    daily = 300 * np.exp(growth * np.arange(timeline.last_day - timeline.day_at(-1)))
    totals = np.diff(daily.cumsum()[timeline.days - timeline.day_at(-1) - 1], prepend=0)
    return replace(make_data(np.random.default_rng(0).poisson(totals)), timeline=timeline)


@pytest.mark.parametrize("model", ["cirl", "cori"])
def test_months_give_growth_per_day_whatever_their_length(model):
    growth = epitide.growth(monthly(0.005), model=model).quantities["growth_rate"][2, 0, 4:]
    np.testing.assert_allclose(growth, 0.005, atol=0.0012)


def test_months_give_rt_only_for_a_slow_disease():
    rt = epitide.rt(monthly(0.005), disease="hepatitis e").quantities["rt"][2, 0, 6:]
    np.testing.assert_allclose(rt, steady_rt("hepatitis e", 0.005), atol=0.04)
    with pytest.raises(epitide.InputError, match=r"more than two generations.*epitide\.growth"):
        epitide.rt(monthly(0.005), disease="influenza")
    assert epitide.growth(monthly(0.005), disease="influenza").p_growing[0, -3] > 0.9
    with pytest.raises(epitide.InputError, match="is monthly"):
        epitide.forecast(monthly(0.005), model="renewal")


def test_a_stock_has_growth_and_no_rt():
    beds = make_data(np.rint(400 * np.exp(0.02 * np.arange(60))))
    beds = replace(beds, signal=replace(beds.signal, stock=True))
    assert epitide.growth(beds).quantities["growth_rate"][2, 0, -1] == pytest.approx(0.02, abs=5e-3)
    with pytest.raises(epitide.InputError, match="is a level"):
        epitide.rt(beds, disease="influenza")


def test_each_disease_in_a_file_gets_its_own_preset_and_keeps_its_column():
    rng, days = np.random.default_rng(0), np.arange(60)
    frame = pl.concat(
        pl.DataFrame(
            {
                "date": np.datetime64("2024-01-01") + days.astype("m8[D]"),
                "pathogen": name,
                "cases": rng.poisson(500 * np.exp(0.04 * days)),
            }
        )
        for name in ("Influenza A", "RSV", "Adenovirus")
    )
    result = epitide.rt(frame, cumulative=False)
    rows = result.to_frame().filter(date=date(2024, 2, 10)).rows_by_key("pathogen", named=True)
    for name in ("Influenza A", "RSV"):
        assert rows[name][0]["median"] == pytest.approx(steady_rt(name, 0.04), abs=0.03)
    assert rows["Adenovirus"][0]["median"] is None
    assert rows["Adenovirus"][0]["growth_rate"] == pytest.approx(0.04, abs=0.006)
    for table in (
        result.summary(),
        result.change_points_frame(),
        epitide.growth(result.data).to_frame(),
    ):
        assert table.columns[:3] == ["location", "pathogen", "date"]


@pytest.mark.parametrize("model", ["cirl", "cori"])
def test_each_date_of_covid_has_the_interval_of_its_own_variant(model):
    cases = np.random.default_rng(0).poisson(3000 * np.exp(0.03 * np.arange(400)))
    data = make_data(cases, first=date(2021, 3, 1))
    result = epitide.rt(data, disease="covid", model=model)
    rt = result.quantities["rt"][2, 0]
    for period, variant in ((90, "ancestral"), (220, "delta"), (380, "omicron")):
        assert rt[period] == pytest.approx(steady_rt(f"covid-19-{variant}", 0.03), abs=0.008)
        assert f"covid-19-{variant}" in " ".join(map(str, result.data.notes))
    assert np.abs(np.diff(rt[30:])).max() < 0.02
    assert (result.status[0, 30:] == 0).all()
