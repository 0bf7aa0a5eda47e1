"""The network that tells backlogs and incomplete ends from real spikes and falls."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Array, Bools, Floats
from epitide.core.cadence import Cadence
from epitide.numerics.backend import jnp, optax
from epitide.numerics.layers import Weights
from epitide.numerics.series import right_aligned
from epitide.numerics.training import adam
from epitide.repair.stories import network
from epitide.repair.stories.network import BACKLOG_AGES, WINDOW
from epitide.simulation.chain import observe
from epitide.simulation.draws import Rng, log_uniform
from epitide.simulation.releases import known_so_far
from epitide.simulation.reporting import backlogs
from training.priors import endings
from training.runner import Recipe

BATCH = 512
ROWS = {Cadence.DAY: 32_000, Cadence.WEEK: 12_000, Cadence.MONTH: 2_000}
# Each epidemic is seen with several draws of its faults, which cost little.
FAULT_DRAWS = 3
# Student's degrees of freedom. Under a normal, the rare wild series would set every estimate.
USUAL_TAILS = 3


class Batch(NamedTuple):
    """By series, and then by age. `usual` is on the scale log(1 + count)."""

    inputs: Floats
    incomplete: Floats
    backlog: Floats
    usual: Floats


def examples(rng: Rng, cadence: Cadence, rows: int, fault_draws: int) -> list[Batch]:
    listed = rng.random(rows) < 0.2
    if cadence is Cadence.DAY:
        epidemic = endings.daily_epidemics(rng, listed, WINDOW + 8)
    else:
        epidemic = endings.slow_epidemics(rng, rows, 30 * cadence.days // 7)
    observed = observe(rng, epidemic, endings.draw_system(rng, epidemic, cadence, listed))
    final = observed.reported
    # Many files are young, and a line list starts with its first case.
    age = np.arange(final.shape[-1])[::-1]
    history = np.where(rng.random(rows) < 0.25, log_uniform(rng, 3, WINDOW, (rows,)), np.inf)
    from_first = (listed | (rng.random(rows) < 0.4))[:, None, None]
    unbegun = (age >= history[:, None, None]) | (from_first & (np.nancumsum(final, axis=-1) == 0))
    final = np.where(unbegun, np.nan, final)
    return [_with_faults(rng, final, cadence, listed) for _ in range(fault_draws)]


def _with_faults(rng: Rng, final: Floats, cadence: Cadence, listed: Bools) -> Batch:
    rows, shown = len(final), final.copy()
    incomplete, elapsed = rng.random(rows) < network.TRAINED_PRIOR, np.ones(rows)
    # The file was made before the period ended, whether or not its dates show that.
    is_cut = incomplete & (rng.random(rows) < 0.55 * (cadence is not Cadence.DAY))
    is_cut &= np.isfinite(final[:, 0, -1])
    late = incomplete & (~is_cut | (rng.random(rows) < 0.25))
    lateness = endings.draw_lateness(rng, int(late.sum()), cadence)
    shown[late] = known_so_far(rng, final[late], lateness, cadence)
    share, told = rng.uniform(0.05, 0.85, is_cut.sum()), rng.random(is_cut.sum())
    shown[is_cut, 0, -1] = rng.binomial(shown[is_cut, 0, -1].astype(np.int64), share)
    elapsed[is_cut] = np.select([told < 0.25, told < 0.35], [share, rng.random(len(told))], 1)
    # Without a date of its own, a line list ends with its last case.
    beyond = (listed & (elapsed == 1) & (rng.random(rows) < 0.6))[:, None, None]
    beyond = beyond * (shown[..., ::-1] > 0).argmax(axis=-1, keepdims=True)
    periods = np.arange(final.shape[-1]) - beyond
    shown, final = (
        np.where(periods < 0, np.nan, np.take_along_axis(cells, periods, -1))
        for cells in (shown, final)
    )
    added = backlogs(np.nan_to_num(shown), endings.draw_backlogs(rng, final, cadence, listed))
    inputs = network.network_inputs((shown + added)[:, 0], cadence, listed=listed, elapsed=elapsed)

    def by_age(cells: Floats) -> Floats:
        return np.nan_to_num(right_aligned(cells[:, 0], BACKLOG_AGES)[:, ::-1])

    # Whole numbers are blurred a little, or a density would collapse onto them.
    usual = np.log1p(by_age(shown) + rng.uniform(-0.25, 0.25, (rows, BACKLOG_AGES)))
    targets = (incomplete, np.sign(by_age(added)), usual)
    return Batch(inputs, *(cells.astype(np.float32) for cells in targets))


def pool(rng: Rng, share: float, fault_draws: int) -> Batch:
    parts = [
        part
        for cadence, rows in ROWS.items()
        for part in examples(rng, cadence, int(rows * share), fault_draws)
    ]
    return Batch(*map(np.concatenate, zip(*parts, strict=True)))


def batches(rng: Rng) -> Iterator[Batch]:
    while True:
        drawn = pool(rng, 1, FAULT_DRAWS)
        for _ in range(2):
            order = rng.permutation(len(drawn.inputs))
            for rows in order[: len(order) // BATCH * BATCH].reshape(-1, BATCH):
                yield Batch(*(cells[rows] for cells in drawn))


def loss(weights: Weights, batch: Batch) -> Array:
    answer = network.forward(weights, jnp.asarray(batch.inputs))
    entropy = optax.sigmoid_binary_cross_entropy
    error = (batch.usual - answer.usual_mean) / answer.usual_sd
    usual = (USUAL_TAILS + 1) / 2 * jnp.log1p(error**2 / USUAL_TAILS) + jnp.log(answer.usual_sd)
    backlog = entropy(answer.backlog_logit, batch.backlog) + 0.6 * batch.backlog * usual
    return jnp.mean(entropy(answer.incomplete_logit, batch.incomplete) + backlog.sum(axis=1))


RECIPES = (
    Recipe(
        name="reporting",
        path=network.WEIGHTS,
        steps=20_000,
        sample=lambda rng: pool(rng, 0.005, 1),
        batches=batches,
        initial=lambda rng, batch: network.initial_weights(rng, batch.inputs.shape[1]),
        loss=loss,
        optimiser=lambda steps: adam(2e-3, steps, weight_decay=0.05),
    ),
)
