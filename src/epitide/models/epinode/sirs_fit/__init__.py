"""Where a series is plain seasonal SIRS with noise, the network's draws are sharpened by a fit.

Real surveillance data seldom are. Where a series is, years of it pin down the hidden rates far
better than a network that has to expect anything.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.fit import Trajectories
from epitide.core.surveillance import Surveillance
from epitide.core.timeline import Timeline
from epitide.models.epinode.blocks import Blocks, blocks_ahead, in_blocks, interpolated, per_period
from epitide.models.epinode.quantities import generation_of, observes_flow
from epitide.models.epinode.sampling import Draws as NetworkDraws
from epitide.models.epinode.sampling import Sampler
from epitide.models.epinode.sirs_fit.equations import Solution
from epitide.models.epinode.sirs_fit.free_curve import fit_free_curve, is_plausible
from epitide.models.epinode.sirs_fit.posterior import Candidate, Posterior, fit_all, solutions

PREFIX = "sirs/"
LONGEST_DAILY_FIT = 140
FEWEST_VALUES = 8
# Blocks fitted at once, summed over series. Each takes about 15 kB.
BLOCKS_AT_ONCE = 8000
SMALLEST_CHANCE = 0.02
GUESSES, GUESS_LEVELS = 200, (0.2, 0.7, 0.98)


def _blocks(data: Surveillance) -> Blocks:
    short = data.timeline.cadence is Cadence.DAY and data.timeline.length <= LONGEST_DAILY_FIT
    return in_blocks(data, 1 if short else 7)


def posteriors(sampler: Sampler) -> dict[str, Floats]:
    """Each fit starts from the network's draws. Weeks made out of months would fit too well."""
    data = sampler.data
    if data.timeline.cadence is Cadence.MONTH:
        return {}
    blocks = _blocks(data)
    counts = blocks.values / blocks.event[:, None]
    periods = generation_of(data, sampler.infectious_days)[0]

    enough = sampler.rows[np.isfinite(counts[sampler.rows]).sum(axis=1) >= FEWEST_VALUES]
    fitted = ((row, fit_free_curve(counts[row], blocks.log_sd[row], blocks.days)) for row in enough)
    curves = {row: curve for row, curve in fitted if is_plausible(curve, blocks.days)}

    def candidate(draws: NetworkDraws) -> Candidate:
        row, drawn = draws.row, draws.parameters
        return Candidate(
            curves[row],
            periods[row],
            blocks.everyone[row] / blocks.event[row],
            observes_flow(data),
            7 * np.quantile(drawn.generation, GUESS_LEVELS),
            7 / float(np.median(drawn.waning)),
        )

    drawn = sampler.draws(1, GUESSES, np.array([*curves], int))
    arrays, waiting = {}, ((draws.row, candidate(draws)) for draws in drawn)
    while some := list(islice(waiting, 1 + BLOCKS_AT_ONCE // max(counts.shape[1], 100))):
        rows, batch = zip(*some, strict=True)
        for place, posterior in fit_all(batch, blocks.days).items():
            if posterior.chance.sum() > SMALLEST_CHANCE:
                arrays |= {f"{PREFIX}{rows[place]}/{k}": a for k, a in posterior._asdict().items()}
    return arrays


@dataclass(frozen=True, eq=False)
class Draws:
    """`[block, sample]`, over the data's `known` blocks and those after them.

    Attributes:
        samples: Which of the network's draws these stand in for.
        logs: Of the expected number of reported cases.
    """

    samples: Ints
    days: int
    known: int
    logs: Floats
    solution: Solution
    report_sd: float

    def expected(self, rng: np.random.Generator, timeline: Timeline, horizon: int) -> Floats:
        logs = self.logs[self.known - 1 :]
        # Each day's own scatter is added later, for every kind of draw.
        if timeline.cadence is not Cadence.DAY:
            logs = logs + self.report_sd * rng.standard_normal(logs.shape)
        return per_period(logs, timeline, horizon, self.days)

    def trajectories(self) -> Trajectories:
        ahead = Solution(*(part[self.known :] for part in self.solution))
        infections = ahead.transmission * ahead.susceptible * ahead.infected
        susceptible = self.solution.susceptible[self.known - 1]
        generation_days = self.days / ahead.recovery.mean(axis=0)
        return Trajectories(
            self.days,
            infections,
            0 * infections,
            ahead.waning / self.days,
            susceptible,
            generation_days,
        )

    def history(self, days: Floats, infectious_share: Floats) -> tuple[Floats, ...]:
        """Effective R, daily recovery and waning, susceptible and infected, `days` from the end.

        SIRS also fits a disease with a latent stage, of whose period only a part is infectious.
        """
        then = Solution(
            *(interpolated(part, self.known - 0.5 + days / self.days) for part in self.solution)
        )
        return (
            then.transmission * then.susceptible / then.recovery,
            then.recovery / self.days / infectious_share,
            then.waning / self.days,
            then.susceptible,
            then.infected,
        )


@dataclass(frozen=True, eq=False)
class Fitted:
    data: Surveillance
    arrays: Mapping[str, Floats]
    seed: int

    @cached_property
    def blocks(self) -> Blocks:
        return _blocks(self.data)

    @property
    def count(self) -> int:
        """The locations in which most draws are the fit's."""
        return sum(bool(a.sum() > 0.5) for k, a in self.arrays.items() if k.endswith("/chance"))

    def draws(self, row: int, horizon: int, samples: int) -> Draws | None:
        """As many as the chance that the series is plain SIRS; None if that is none."""
        if f"{PREFIX}{row}/chance" not in self.arrays:
            return None
        posterior = Posterior(*(self.arrays[f"{PREFIX}{row}/{name}"] for name in Posterior._fields))
        chosen = np.flatnonzero(
            np.random.default_rng([self.seed, 4, row]).random(samples) < posterior.chance.sum()
        )
        if not len(chosen):
            return None
        days, values = self.blocks.days, self.blocks.values[row]
        ahead = horizon and blocks_ahead(self.data.timeline, horizon, days)
        rng = np.random.default_rng([self.seed, 5, row])
        logs, solution = solutions(rng, posterior, values, days, ahead, len(chosen))
        report_sd = float(np.sqrt(np.average(posterior.noise, weights=posterior.chance)))
        return Draws(chosen, days, len(values), logs, solution, report_sd)
