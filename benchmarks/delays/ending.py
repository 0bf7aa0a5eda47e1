"""Is the chance that an outbreak is over right as often as it says?

python -m benchmarks.delays.ending [OUTBREAKS [SEED]]

Each outbreak grows, is brought under some control, and is looked at on a few random days. In half
of them a fifth of the cases are never found.
"""

import sys

import numpy as np
import polars as pl

import epitide
from benchmarks.delays.outbreaks import DISEASES, Disease, day_label, line_list, people

LOOKS = 3
MOST_CASES = 1500
LONGEST_SILENCE = 5
"""In serial intervals. After that nobody is in doubt."""


def looks(disease: Disease, rng: np.random.Generator) -> list[tuple[float, bool]]:
    everyone = people(disease, rng, MOST_CASES, (int(rng.integers(10, 120)), rng.uniform(0.2, 0.9)))
    found = everyone.filter(rng.random(everyone.height) < rng.choice([1, 0.8]))
    if not 5 <= found.height < MOST_CASES / 2:
        return []
    mean = disease.truth["serial_interval"]
    sd = np.linalg.norm(
        [
            disease.to_spread.draw(rng, 999).std(),
            disease.incubation.draw(rng, 999).std(),
            disease.own_timing,
        ]
    )
    reports = found["report"].sort()
    results = []
    # The days are fixed by the outbreak's start, since its end is what must not be known.
    for day in (reports[4] + mean * rng.uniform(0, 14, LOOKS)).astype(int).tolist():
        cases = line_list(found, day).select("case_id", "date_onset", "date_report")
        if (day_label(day) - cases["date_onset"].max()).days > LONGEST_SILENCE * mean:
            continue
        result = epitide.delays(cases, as_of=day_label(day), generation_mean=mean, generation_sd=sd)
        chance = result.summary().filter(quantity="chance_over")["estimate"].item()
        results.append((chance, reports[-1] < day + 1))
    return results


def main(outbreaks: int = 250, seed: int = 1) -> None:
    rng = np.random.default_rng(seed)
    rows = [row for d in DISEASES.values() for _ in range(outbreaks) for row in looks(d, rng)]
    frame = pl.DataFrame(rows, ["said", "over"], orient="row")
    bins = pl.Series("bin", np.digitize(frame["said"], [0.05, 0.3, 0.6, 0.8, 0.95]))
    print(frame.group_by(bins).agg(pl.len(), pl.mean("said", "over")).sort("said"))
    print(frame.select(brier=((pl.col("said") - pl.col("over")) ** 2).mean()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
