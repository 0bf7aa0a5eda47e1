"""Hidden rates against the truth, and effective R against `rt` on real files.

python -m benchmarks.epinode.recovery [simulator] [paper_sets] [real]
"""

import sys
from collections.abc import Iterator

import numpy as np

import epitide
from benchmarks.common import SHARED, print_table
from benchmarks.epinode import datasets
from benchmarks.epinode.datasets import SYNTHETIC
from benchmarks.epinode.simulated import simulated
from epitide.core.arrays import Floats
from epitide.core.estimate import Status
from epitide.models.epinode import EpiNode
from epitide.models.epinode.quantities import RATES

SERIES, WEEKS = 300, 156
CHECKED = (*RATES, "susceptible", "effective_r")
REAL = {
    "Influenza, Germany, weekly": ("layouts/rki_influenza_weekly.tsv", "influenza"),
    "Dengue, Fortaleza, weekly": ("layouts/infodengue_fortaleza.csv", "dengue"),
    "COVID-19, three US states, daily": ("layouts/nyt_us_states.csv", "covid-19"),
    "COVID-19, Ontario, daily": ("outbreaks/ontario2020.csv", "covid-19"),
    "SARS, Hong Kong, daily": ("outbreaks/sars2003.csv", "sars"),
    "Influenza 1918, Baltimore, daily": ("outbreaks/flu1918.csv", "influenza"),
}


def inside(bands: Floats, truth: Floats) -> float:
    return float(((bands[0] <= truth) & (truth <= bands[4]))[np.isfinite(bands[0])].mean())


def r_error(bands: Floats, truth: Floats) -> str:
    return f"{np.nanmedian(np.abs(bands[2] / truth - 1)):.1%}"


def simulator() -> None:
    def rows() -> Iterator[list[object]]:
        for latent in (False, True):
            run = simulated(SERIES, WEEKS, latent, seed=101)
            truth = {name: part[:, 0, 3::7] for name, part in run.epidemic.hidden.items()}
            # As for Rt, infections from outside count as if they were caused inside.
            new = run.epidemic.infections[:, 0]
            truth["effective_r"] = (
                (new[:, 3::7] + new[:, 4::7]) / 2 / (truth["recovery_rate"] * truth["infected"])
            )
            for told in (True, False):
                model = EpiNode(coupled=False, seasonal_sirs=False)
                bands = model.fit(run.data(WEEKS, told)).estimate().quantities
                covered = (inside(bands[name], truth[name]) for name in CHECKED)
                error = r_error(bands["effective_r"], truth["effective_r"])
                yield [
                    "SEIRS" if latent else "SIRS",
                    "given" if told else "unknown",
                    *covered,
                    error,
                ]

    print_table(["Network alone", "Interval", *CHECKED, "Effective R, median error"], rows())


def paper_sets() -> None:
    def rows() -> Iterator[list[object]]:
        for name in SYNTHETIC:
            dataset = datasets.synthetic(name, copies=6, seed=2)
            truth = datasets.true_course(name, dataset.origins[0])
            for fitted in (False, True):
                model = EpiNode(coupled=False, seasonal_sirs=fitted)
                bands = model.fit(dataset.until(dataset.origins[0])).estimate().quantities
                # SIR has no waning, which a rate on the log scale can only approach.
                covered = np.mean([inside(bands[r], truth[r]) for r in RATES if truth[r].any()])
                error = r_error(bands["effective_r"], truth["effective_r"])
                yield [name, "default" if fitted else "network alone", covered, error]

    print_table(["Told nothing", "", "Rates inside", "Effective R, median error"], rows())


def real() -> None:
    def rows() -> Iterator[list[object]]:
        for label, (path, disease) in REAL.items():
            data = epitide.read(SHARED / "data" / path, disease=disease)
            data = data.of_locations(range(min(len(data.locations), 4)))
            estimate = epitide.rt(data)
            ours = epitide.rates(data).quantities["effective_r"]
            both = (estimate.status == Status.OK) & np.isfinite(ours[2])
            ours, theirs = ours[:, both], estimate.quantities["rt"][:, both]
            gap = np.abs(np.log(ours[2] / theirs[2]))
            overlap = ((ours[0] <= theirs[4]) & (theirs[0] <= ours[4])).mean()
            yield [label, *(f"{np.expm1(np.quantile(gap, q)):.1%}" for q in (0.5, 0.95)), overlap]

    print_table(
        ["Effective R against rt", "Median gap", "95th percentile", "Bands overlap"], rows()
    )


if __name__ == "__main__":
    parts = {"simulator": simulator, "paper_sets": paper_sets, "real": real}
    for part in sys.argv[1:] or parts:
        parts[part]()
