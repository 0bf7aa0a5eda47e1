"""Coverage on epidemics unlike those of training: `python -m benchmarks.rt.processes`."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import epitide
from benchmarks.common import print_table
from benchmarks.rt.agents import Disease, run_agents
from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.core.delays import DelayDistribution, gamma_delay
from epitide.core.estimate import RELIED_ON
from epitide.core.signal import Signal
from epitide.core.surveillance import Surveillance
from epitide.core.timeline import Timeline

DAYS = 140


@dataclass(frozen=True)
class Epidemic:
    cases: Floats
    rt: Floats
    pmf: Floats
    cadence: Cadence = Cadence.DAY
    delay: DelayDistribution | None = None


def lockdown(rng: Generator) -> Callable[[Floats], Floats]:
    """Growth, measures that take hold over up to two weeks, then a partial reopening."""
    start, rollout, lasting = rng.uniform(30, 50), rng.choice([0.1, 4, 14]), rng.uniform(30, 50)
    days = np.cumsum([start, rollout, lasting, rollout])
    high, low, reopened = rng.uniform([1.4, 0.55, 1.0], [2.2, 0.9, 1.5])
    return lambda t: np.interp(t, days, [high, low, low, reopened])


def respiratory(rng: Generator, heterogeneity_shape: float = 1e6) -> Disease:
    latent, infectious, shape = rng.uniform([1.5, 2.5, 1], [5, 7, 4])
    return Disease(latent, infectious, shape, heterogeneity_shape)


def measures(rng: Generator, heterogeneity_shape: float = 1e6) -> Epidemic:
    disease = respiratory(rng, heterogeneity_shape)
    cases, _, rt = run_agents(rng, disease, lockdown(rng), DAYS, 200_000, 60)
    return Epidemic(cases, rt, disease.generation_pmf(rng))


def free_wave(rng: Generator) -> Epidemic:
    disease, basic = respiratory(rng), rng.uniform(1.5, 3.5)
    people = int(10 ** rng.uniform(3.5, 5.5))
    cases, _, rt = run_agents(rng, disease, lambda t: basic + 0 * t, DAYS, people, 20)
    return Epidemic(cases, rt, disease.generation_pmf(rng))


def measles_like(rng: Generator, basic_rt: tuple[float, float] = (10, 15)) -> Epidemic:
    disease, basic = Disease(10, 6, 8), rng.uniform(*basic_rt)
    cases, _, rt = run_agents(rng, disease, lambda t: basic + 0 * t, DAYS, 300_000, 10)
    return Epidemic(cases, rt, disease.generation_pmf(rng))


def badly_reported(rng: Generator) -> Epidemic:
    """A fifth of cases are found, with a share that varies by day, and weekends come on Monday."""
    whole = measures(rng)
    found = rng.binomial(whole.cases.astype(int), rng.beta(8, 32, DAYS)).reshape(-1, 7)
    found[:, 4:] = np.outer(found[:, 4:].sum(axis=1), [0, 0, 1])
    return Epidemic(found.ravel().astype(float), whole.rt, whole.pmf)


def by_onset(rng: Generator) -> Epidemic:
    disease = respiratory(rng)
    _, onsets, rt = run_agents(rng, disease, lockdown(rng), DAYS, 200_000, 60)
    sd_days = disease.latent_days / disease.period_shape**0.5
    delay = gamma_delay(disease.latent_days, sd_days, "known")
    return Epidemic(onsets, rt, disease.generation_pmf(rng), delay=delay)


def weekly(rng: Generator) -> Epidemic:
    daily = measures(rng)
    cases, rt = daily.cases.reshape(-1, 7), daily.rt.reshape(-1, 7)
    return Epidemic(cases.sum(axis=1), rt.mean(axis=1), daily.pmf, Cadence.WEEK)


def ten_years(rng: Generator) -> Epidemic:
    """A seasonally forced SIRS difference equation, seen through Poisson counts."""
    recovery, basic, forcing = rng.uniform([0.2, 1.5, 0.1], [0.35, 2.2, 0.25])
    susceptible, infectious = 1 / basic, 1e-3
    cases, rt = np.empty((2, 3650))
    for day in range(3650):
        rt[day] = basic * (1 + forcing * np.cos(2 * np.pi * day / 365)) * susceptible
        cases[day] = rt[day] * recovery * infectious + 1e-7
        susceptible += (1 - susceptible - infectious) / 500 - cases[day]
        infectious += cases[day] - recovery * infectious
    pmf = recovery * (1 - recovery) ** np.arange(60)
    return Epidemic(rng.poisson(cases * 3e5).astype(float), rt, pmf / pmf.sum())


PROCESSES: dict[str, Callable[[Generator], Epidemic]] = {
    "SEIR agents, lockdown and reopening": measures,
    "the same, superspreading (k = 0.5)": lambda rng: measures(rng, 0.5),
    "the same, superspreading (k = 0.2)": lambda rng: measures(rng, 0.2),
    "the same, superspreading (k = 0.1)": lambda rng: measures(rng, 0.1),
    "the same, 20% found, weekends batched": badly_reported,
    "the same, weekly totals": weekly,
    "the same, by onset, with its delay": by_onset,
    "SEIR agents, free wave": free_wave,
    "SEIR agents, R0 10-15": measles_like,
    "SEIR agents, R0 30-50 (beyond training)": lambda rng: measles_like(rng, (30, 50)),
    "SIRS equations, ten years": ten_years,
}


def scores(epidemics: list[Epidemic], model: str) -> list[float]:
    """Where the status is ok or partial: mean absolute error, 95% coverage, share refitted."""
    cells = []
    for epidemic in epidemics:
        data = Surveillance(
            ("all",),
            Timeline(0, len(epidemic.cases), epidemic.cadence),
            Signal("cases", epidemic.cases[None]),
            generation=(DelayDistribution(epidemic.pmf, "known"),),
            delay=epidemic.delay and (epidemic.delay,),
        )
        result = epitide.rt(data, model=model)
        lower, _, median, _, upper = result.quantities["rt"][:, 0]
        covered = (lower <= epidemic.rt) & (epidemic.rt <= upper)
        refitted = result.details.get("fitted_directly", 0 * result.status)[0]
        each = np.stack([np.abs(median - epidemic.rt), covered, refitted])
        cells.append(each[:, np.isin(result.status[0], RELIED_ON)])
    return np.hstack(cells).mean(axis=1).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--replicates", type=int, default=100)
    arguments = parser.parse_args()

    def row(name: str) -> list[object]:
        rng = np.random.default_rng([arguments.seed, list(PROCESSES).index(name)])
        count = arguments.replicates // (5 if PROCESSES[name] is ten_years else 1)
        epidemics = [PROCESSES[name](rng) for _ in range(max(count, 1))]
        error, coverage, refitted = scores(epidemics, "cirl")
        return [name, error, coverage, f"{refitted:.1%}", *scores(epidemics, "cori")[:2]]

    header = ["cirl MAE", "cirl coverage", "Fitted directly", "cori MAE", "cori coverage"]
    print_table(["Process", *header], map(row, PROCESSES))


if __name__ == "__main__":
    main()
