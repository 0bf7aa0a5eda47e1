"""What SIRS is worth: the shipped network, and the same retrained with plain growth in its place.

python -m benchmarks.epinode.ablation FOLDER [STEPS]

Retraining starts from the shipped weights. Its result is kept in the folder for later runs.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.epinode import datasets
from benchmarks.epinode.datasets import DataSet
from benchmarks.epinode.simulated import simulated
from epitide.core.arrays import Array
from epitide.core.surveillance import Surveillance
from epitide.core.tensors import load_tensors
from epitide.evaluate.scores import wis
from epitide.models.epinode import EpiNode, network
from epitide.models.epinode.ahead import Mechanism, Rates, sirs_week
from epitide.models.epinode.fit import EpiNodeFit
from epitide.models.epinode.sampling import Sampler
from epitide.numerics.layers import Weights
from training.epinode import RECIPES
from training.epinode.learning import loss
from training.runner import train

STEPS, SAMPLES = 4000, 500


def plain_growth(rates: Rates, _: Array, infected: Array, recovered: Array) -> tuple[Array, Array]:
    """No one becomes immune, and no infection comes from outside."""
    xp = infected.__array_namespace__()
    growth = rates.ordinary_growth.clip(-network.FASTEST_GROWTH, network.FASTEST_GROWTH)
    return (infected * xp.exp(growth)).clip(1e-25, 1e3), recovered


MECHANISMS = {"sirs": sirs_week, "plain": plain_growth}


@dataclass(frozen=True, eq=False, repr=False)
class _Fit(EpiNodeFit):
    sampler: Sampler = None  # pyright: ignore


def log_wis(weights: Weights, mechanism: Mechanism, dataset: DataSet, coupled: bool) -> np.ndarray:
    """By week ahead."""

    def quantiles(data: Surveillance) -> np.ndarray:
        fit = _Fit(EpiNode(), data, 0, {}, Sampler(weights, data, 0, None, coupled, mechanism))
        return fit.forecast(52, samples=SAMPLES).quantiles()

    bands = np.stack([quantiles(dataset.until(origin)) for origin in dataset.origins], axis=1)
    truth = np.array([dataset.after(origin)[:, :52] for origin in dataset.origins])
    return np.nanmean(wis(dataset.logs(bands), dataset.logs(truth)), axis=(0, 1))


def rows(folder: Path, steps: int) -> Iterator[list[object]]:
    trained = {"sirs": load_tensors(network.SHIPPED_WEIGHTS)[0]}
    path = folder / f"plain-growth-{steps}.safetensors"
    if not (path.exists() and load_tensors(path)[1]["finished"]):
        recipe = replace(
            RECIPES[0],
            initial=lambda *_: trained["sirs"],
            loss=partial(loss, mechanism=plain_growth),
            optimiser=partial(RECIPES[0].optimiser, rate=0.005),
        )
        train(recipe, "epinode", path, steps, seed=1)
    trained["plain"] = load_tensors(path)[0]
    data = simulated(100, 260, latent=True, seed=303).data(260, told=False)
    sets = [
        datasets.state_ili(13),
        datasets.rsv(13),
        *(datasets.ili(*span, every_weeks=13) for span in datasets.ILI_PERIODS.values()),
        *datasets.weekly_dengue(),
        DataSet("Simulated SEIRS", data, data.values, (104, 156, 208)),
    ]
    for dataset in sets:
        with_it, without = (
            log_wis(trained[name], mechanism, dataset, coupled=dataset.data is not data)
            for name, mechanism in MECHANISMS.items()
        )
        changes = (
            without[weeks].mean() / with_it[weeks].mean() - 1 for weeks in (slice(4), slice(12, 52))
        )
        yield [
            dataset.name,
            with_it[12:].mean(),
            without[12:].mean(),
            *(f"{c:+.0%}" for c in changes),
        ]


if __name__ == "__main__":
    header = ["Log WIS", "With SIRS, weeks 13-52", "Plain growth", "Change, weeks 1-4", "13-52"]
    print_table(header, list(rows(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else STEPS)))
