"""Delays and fatality ratios of simulated outbreaks that are caught while growing.

python -m benchmarks.delays.accuracy [LISTS [SEED]]
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl

import epitide
from benchmarks.delays.outbreaks import DISEASES, Disease, Wait, growing_list

ENDS = {
    "incubation": ("middle", "date_onset"),
    "onset_to_report": ("date_onset", "date_report"),
    "onset_to_admission": ("date_onset", "date_admission"),
    "onset_to_death": ("date_onset", "date_death"),
    "serial_interval": ("infector_onset", "date_onset"),
}
# Counts alone hardly show the delay to death, so one disease lies well above its prior.
LATE_DEATHS = {
    "late deaths": replace(
        DISEASES["superspreading"], dispersion=1.0, to_death=Wait("gamma", 18, 9), fatality=0.25
    )
}


def plain_figures(cases: pl.DataFrame) -> dict[str, float]:
    """What averaging the columns would give."""
    onsets = cases.select(infector="case_id", infector_onset="date_onset")
    cases = cases.join(onsets, on="infector", how="left").with_columns(
        middle=(pl.col("exposure_start").cast(pl.Int32) + pl.col("exposure_end").cast(pl.Int32)) / 2
    )
    lags = {
        name: (pl.col(end).cast(pl.Float64) - pl.col(start).cast(pl.Float64)).mean()
        for name, (start, end) in ENDS.items()
    }
    return cases.select(**lags, fatality_ratio=pl.col("date_death").is_not_null().mean()).row(
        0, named=True
    )


def estimates(disease: Disease, rng: np.random.Generator) -> list[dict]:
    cases = growing_list(disease, rng)
    deaths = cases.with_columns(
        date_death=pl.when(pl.col("outcome") == "died").then("date_outcome")
    )
    plain = plain_figures(deaths)
    days = pl.date_range(cases["date_onset"].min(), cases["date_report"].max(), eager=True)
    counts = pl.DataFrame({"date": days}).with_columns(
        pl.Series(name, [(deaths[column] == day).sum() for day in days])
        for name, column in (("cases", "date_onset"), ("deaths", "date_death"))
    )
    plainly = {"value": "cases", "deaths": "deaths", "cumulative": False}
    known = {"death_delay_days": disease.to_death.mean}
    results = {
        "": epitide.delays(cases),
        ", deaths alone": epitide.delays(
            deaths.select("case_id", "date_onset", "date_report", "date_death")
        ),
        ", counts": epitide.delays(counts, **plainly),
        ", counts and the mean delay": epitide.delays(counts, **plainly, **known),
    }
    return [
        {
            **row,
            "quantity": quantity + source,
            "truth": disease.truth[quantity],
            "plain": plain[quantity],
        }
        for source, result in results.items()
        for row in result.summary().iter_rows(named=True)
        if (quantity := row["quantity"]) in (("fatality_ratio",) if source else disease.truth)
    ]


def main(lists: int = 45, seed: int = 2) -> None:
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {**row, "disease": name}
        for name, disease in (DISEASES | LATE_DEATHS).items()
        for _ in range(lists)
        for row in estimates(disease, rng)
    )
    error = pl.col("estimate") / pl.col("truth") - 1
    scores = {
        "lists": pl.len(),
        "plain bias": (pl.col("plain") / pl.col("truth") - 1).mean(),
        "bias": error.mean(),
        "median error": error.abs().median(),
        "within 10%": (error.abs() <= 0.1).mean(),
        "coverage": pl.col("truth").is_between("lower_95", "upper_95").mean(),
    }
    with pl.Config(
        tbl_rows=50, tbl_cols=10, float_precision=3, fmt_str_lengths=45, tbl_width_chars=150
    ):
        print(frame.group_by("disease", "quantity", maintain_order=True).agg(**scores))
        print(frame.group_by("quantity", maintain_order=True).agg(**scores))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
