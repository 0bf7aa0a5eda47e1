"""Committees of quantile networks, one for each cadence."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from epitide.core.arrays import Array, Floats
from epitide.core.cadence import Cadence
from epitide.core.levels import HUB_LEVELS
from epitide.models.pretrained import network
from epitide.models.pretrained.committee import weights_path
from epitide.numerics.backend import jax, jnp
from epitide.numerics.layers import Weights
from epitide.numerics.losses import pinball
from epitide.simulation.draws import Rng
from training.forecaster.examples import Examples, examples_from, simulated
from training.forecaster.outbreaks import outbreak_panels
from training.forecaster.waves import wave_panels
from training.optimisers import muon
from training.runner import Recipe

BATCH, POOL, SERIES_AT_ONCE = 1024, 350_000, 1200
HEAD = 80
OPTIMISER = partial(muon, plain=("output", "horizon"))
# The plain pinball loss hardly feels the outermost quantiles, which the 95% range rests on.
LEVEL_WEIGHTS = (4 * HUB_LEVELS * (1 - HUB_LEVELS)) ** -0.5


@dataclass(frozen=True)
class Plan:
    """`passes` is how often each network sees an example."""

    networks: int
    width: int
    steps: int
    passes: int


PLANS = {
    Cadence.WEEK: Plan(networks=3, width=224, steps=3750, passes=1),
    Cadence.DAY: Plan(networks=2, width=256, steps=4780, passes=2),
    Cadence.MONTH: Plan(networks=2, width=192, steps=2040, passes=1),
}


def pooled(stream: Iterator[tuple[Floats, ...]], rows: int) -> list[Floats]:
    parts = []
    while sum(len(part[0]) for part in parts) < rows:
        parts.append(next(stream))
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]


def batches(cadence: Cadence, rng: Rng) -> Iterator[list[Examples]]:
    """A batch for each network: the same examples in time, but in another order."""
    plan, stream = PLANS[cadence], simulated(rng, cadence, SERIES_AT_ONCE)
    while True:
        pool = pooled(stream, POOL)
        for _ in range(plan.passes):
            orders = np.stack([rng.permutation(len(pool[0])) for _ in range(plan.networks)])
            for start in range(0, len(pool[0]) - BATCH, BATCH):
                picks = orders[:, start : start + BATCH]
                yield [Examples(*(array[rows] for array in pool)) for rows in picks]


def sample(cadence: Cadence, rng: Rng) -> list[Examples]:
    files = [wave_panels(rng, 25, 2, cadence)]
    if cadence is not Cadence.MONTH:
        files.append(outbreak_panels(rng, 25, 2, cadence))
    parts = [examples_from(rng, panels) for panels in files]
    return [Examples(*map(np.concatenate, zip(*parts, strict=True)))]


def initial(cadence: Cadence, rng: Rng, batch: list[Examples]) -> Weights:
    sizes = batch[0].state.shape[-1], batch[0].outlook.shape[-1], PLANS[cadence].width, HEAD
    return {
        f"{number}.{name}": values
        for number in range(PLANS[cadence].networks)
        for name, values in network.initial_weights(rng, *sizes).items()
    }


def quantile_loss(quantiles: Array, target: Array, floor: Array) -> jax.Array:
    """Of `[..., level]` quantiles. Any quantile below zero cases is as right as zero."""
    known, by_level = jnp.isfinite(target), jnp.moveaxis(quantiles, -1, 0)
    observed: Any = jnp.nan_to_num(target)
    censored: Any = jnp.where(observed < floor + 0.02, jnp.maximum(by_level, observed), by_level)
    errors = pinball(censored, observed, HUB_LEVELS)
    return jnp.tensordot(LEVEL_WEIGHTS / LEVEL_WEIGHTS.sum(), errors, 1) * known


def loss(committee: Weights, batch: list[Examples]) -> jax.Array:
    def of_member(weights: Weights, examples: Examples) -> jax.Array:
        state, outlook, days, target, floor = (jnp.asarray(a, jnp.float32) for a in examples)
        errors = quantile_loss(network.predict(weights, state, outlook, days), target, floor)
        # Errors grow with the horizon, and the far ones must not drown the near.
        return (errors * 10 / jnp.sqrt(1 + days / 14)).mean()

    return jnp.stack([*map(of_member, network.members(committee), cycle(batch))]).mean()


def recipe(cadence: Cadence) -> Recipe:
    return Recipe(
        name=cadence.adjective,
        path=weights_path(cadence.adjective),
        steps=PLANS[cadence].steps,
        sample=partial(sample, cadence),
        batches=partial(batches, cadence),
        initial=partial(initial, cadence),
        loss=loss,
        optimiser=OPTIMISER,
    )
