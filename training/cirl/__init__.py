"""The network behind `cirl`, trained on simulated epidemics only: `python -m training cirl`."""

from typing import Any

import numpy as np

from epitide.core.arrays import Array
from epitide.core.levels import BAND_LEVELS
from epitide.models.cirl.network import DIRECTIONS, WEIGHTS, forward, initial_weights
from epitide.numerics.backend import jax, jnp, optax
from epitide.numerics.layers import Weights
from epitide.numerics.losses import pinball
from epitide.simulation.draws import Rng
from training.cirl.batches import Batch, batches, sample
from training.runner import Recipe

STEPS, LEARNING_RATE = 42_000, 0.003
WIDTH, HIDDEN, BLOCKS = 48, 64, 5
BLOCK_MATRICES = {"switch", "signal", "merge"} | {
    f"{layer}_{way}" for layer in ("gate", "value") for way in DIRECTIONS
}
LEVEL_WEIGHTS = np.array([2.0, 0.7, 1.5, 0.7, 2.0], np.float32)[:, None, None]


def scanned(kept: Array, added: Array, backwards: bool) -> Array:
    def step(state: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        return now[0] * state + now[1], state

    return jax.lax.scan(step, jnp.zeros_like(added[0]), (kept, added), reverse=backwards)[1]


def loss(weights: Weights, batch: Batch) -> Array:
    def misfit(bands: Array, truth: Array) -> Array:
        # Without this, the periods that nobody could estimate well would take all the effort.
        width = jax.lax.stop_gradient(bands[3] - bands[1])
        losses = pinball(bands, truth, BAND_LEVELS.astype(np.float32))
        return (LEVEL_WEIGHTS * losses).sum(axis=0) / (width + 0.12)

    answer = forward(weights, jnp.asarray(batch.inputs), batch.inside, scanned)
    change = optax.sigmoid_binary_cross_entropy(answer.change_logit, batch.change)
    failure = optax.sigmoid_binary_cross_entropy(answer.failure_logit, batch.failure)
    clustering = 0.15 * (answer.clustering - batch.clustering) ** 2
    return jnp.mean(
        (misfit(answer.log_rt, batch.log_rt) + 1.5 * change + clustering) * batch.weight
        + 0.2 * misfit(answer.log_infections, batch.log_infections) * batch.infections_weight
        + 0.15 * failure * batch.zero * batch.inside
    )


def optimiser(steps: int) -> optax.GradientTransformation:
    """Muon for the blocks' matrices and Adam for the rest; the rate falls to zero from halfway."""
    warm, half = min(100, steps // 10), steps // 2
    rising, falling = (0, LEARNING_RATE, warm), (LEARNING_RATE, 0, steps - half)
    schedule = optax.join_schedules(
        [optax.linear_schedule(*rising), optax.linear_schedule(*falling)], [half]
    )

    def stacked_matrices(weights: Any) -> dict[str, Any]:
        stacked = optax.contrib.MuonDimensionNumbers(1, 2)
        return {name: stacked if name in BLOCK_MATRICES else None for name in weights}

    muon = optax.contrib.muon(
        schedule,
        beta=0.9,
        weight_decay=0.04,
        adam_b2=0.99,
        adam_learning_rate=lambda step: 0.5 * schedule(step),
        consistent_rms=0.2,
        muon_weight_dimension_numbers=stacked_matrices,
    )
    return optax.chain(optax.zero_nans(), optax.clip_by_global_norm(1.0), muon)


def initial(rng: Rng, batch: Batch) -> Weights:
    return initial_weights(rng, batch.inputs.shape[-1], WIDTH, HIDDEN, BLOCKS)


RECIPES = (
    Recipe(
        name="cirl",
        path=WEIGHTS,
        steps=STEPS,
        sample=sample,
        batches=batches,
        initial=initial,
        loss=loss,
        optimiser=optimiser,
    ),
)
