"""The network's parts, in NumPy or JAX: the latent ODEs, and what it draws at the origin.

Trend, season and residual each drive a damped latent ODE, and a fusion layer decodes the three
states into bounded rates. `past` runs them over the data, and `ahead` beyond it.
"""

from pathlib import Path
from typing import NamedTuple, TypeVar

from epitide.core.arrays import Array
from epitide.models.epinode.inputs import LOG_WANING, Origin
from epitide.numerics.layers import Weights, dense
from epitide.numerics.logistic import sigmoid
from epitide.numerics.loops import scan

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")
LATENT, WIDTH, FUSION, CONTEXT = 8, 16, 32, 224
FASTEST_GROWTH = 2.0
# In logs: the most that a week's recovery and waning rates differ from the draw's own.
RECOVERY_SWING, WANING_SWING = 0.7, 2.0
FEWEST_SUSCEPTIBLE = 0.02
GIVEN_PERIOD_SD = 0.05
Outputs = TypeVar("Outputs", bound=tuple)


class Noise(NamedTuple):
    """Standard normal draws `[row, sample]` that hold for a whole path."""

    level: Array
    growth: Array
    depletion: Array
    timing: Array
    size: Array
    volatility: Array
    generation: Array
    waning: Array
    infectious: Array
    prehistory: Array


class Normal(NamedTuple):
    mean: Array
    sd: Array

    def at(self, score: Array) -> Array:
        return self.mean + self.sd * score


class Encoded(NamedTuple):
    """What the encoder says of an origin, `[row, 1]`, before any scaling."""

    level: Array
    level_sd: Array
    growth: Array
    growth_sd: Array
    growth_by_level: Array
    generation: Array
    generation_sd: Array
    infectious: Array
    infectious_sd: Array
    infectious_by_generation: Array
    waning: Array
    waning_sd: Array
    waning_by_generation: Array
    depletion: Array
    depletion_sd: Array
    depletion_by_generation: Array
    depletion_by_waning: Array
    prehistory: Array
    prehistory_sd: Array
    usual_course: Array
    catching_up: Array


class Parameters(NamedTuple):
    """What holds throughout a draw, `[row, sample]`, with time in weeks.

    Attributes:
        generation: The generation interval's mean.
        infectious: The mean infectious period, which leaves out any latent stage.
        infected_per_count: The share of the population behind a count of `exp(origin.level)`.
        prehistory: How far immunity had settled before the data began, from 0 to 1.
        recovered: The share of the population at the origin.
    """

    generation: Array
    infectious: Array
    waning: Array
    infected_per_count: Array
    prehistory: Array
    recovered: Array


def named(kind: type[Outputs], outputs: Array) -> Outputs:
    xp = outputs.__array_namespace__()
    return kind(*xp.unstack(outputs, axis=-1))


def softsign(x: Array, bound: float) -> Array:
    return x / (1 + abs(x) / bound)


def damped_step(weights: Weights, name: str, state: Array, drive: Array) -> Array:
    """An exponential-Euler step of dh/dt = damping * (f(h, u) - h). It keeps h in f's range."""
    xp = state.__array_namespace__()
    hidden = xp.maximum(dense(weights, f"{name}_state", state) + drive, 0)
    target = xp.tanh(dense(weights, f"{name}_field", hidden))
    return state + sigmoid(weights[f"{name}_damping"]) * (target - state)


def latent_paths(weights: Weights, drives: dict[str, Array], first: list[Array]) -> list[Array]:
    """The states `[row, step, LATENT]` of the ODEs that have these drives `[row, step, WIDTH]`."""

    def step(states: list[Array], item: tuple[Array, ...]) -> tuple[list[Array], tuple[Array, ...]]:
        after = [damped_step(weights, *each) for each in zip(drives, states, item, strict=True)]
        return after, tuple(after)

    _, paths = scan(step, first, tuple(drive.swapaxes(0, 1) for drive in drives.values()))
    return [path.swapaxes(0, 1) for path in paths]


def encode(weights: Weights, origin: Origin) -> tuple[Array, Encoded]:
    xp = origin.state.__array_namespace__()
    context = xp.maximum(dense(weights, "encoder", origin.state), 0)
    for block in ("block1", "block2"):
        context = context + xp.maximum(dense(weights, block, context), 0)
    return context, named(Encoded, dense(weights, "encoded", context)[:, None])


def log_generation(origin: Origin, encoded: Encoded) -> Normal:
    xp = origin.state.__array_namespace__()
    given = origin.disease.generation[:, None]
    told = xp.isfinite(given)
    return Normal(
        xp.where(told, xp.log(xp.where(told, given, 1)), encoded.generation),
        xp.where(told, GIVEN_PERIOD_SD, 0.05 + 1.2 * sigmoid(encoded.generation_sd)),
    )


def log_infectious(encoded: Encoded, generation: Array) -> Normal:
    mean = generation + 0.3 * (encoded.infectious + encoded.infectious_by_generation * generation)
    return Normal(mean, 0.05 + sigmoid(encoded.infectious_sd - 1))


def log_waning(encoded: Encoded, generation: Array) -> Normal:
    mean = encoded.waning - 4 + 0.5 * encoded.waning_by_generation * generation
    return Normal(mean, 0.05 + 2.5 * sigmoid(encoded.waning_sd))


def logit_depletion(encoded: Encoded, generation: Array, waning: Array) -> Normal:
    """The largest share that was ever immune."""
    mean = 2 * encoded.depletion + (1 + 0.5 * encoded.depletion_by_generation) * generation
    mean = mean + 0.5 * encoded.depletion_by_waning * (waning - encoded.waning + 4)
    return Normal(mean, 0.05 + 4 * sigmoid(encoded.depletion_sd - 1))


def parameters(origin: Origin, encoded: Encoded, noise: Noise, counted: Array = 0.0) -> Parameters:
    """Immunity at the origin is the series' own past, summed as SIRS sums it.

    Args:
        counted: The share of the population in a count of `exp(origin.level)`, where known. No
            fewer than that were infected.
    """
    xp = origin.state.__array_namespace__()
    generation = log_generation(origin, encoded).at(noise.generation).clip(-2, 4)
    waning = log_waning(encoded, generation).at(noise.waning).clip(LOG_WANING[0], LOG_WANING[-1])
    depletion = logit_depletion(encoded, generation, waning).at(noise.depletion)
    prehistory = sigmoid(
        1 + encoded.prehistory + xp.exp(encoded.prehistory_sd / 2) * noise.prehistory
    )

    nearness = 1 - xp.abs(waning[..., None] - LOG_WANING) / (LOG_WANING[1] - LOG_WANING[0])
    table = origin.immunity.reshape(len(waning), 4, -1).swapaxes(1, 2)
    sums = xp.exp(xp.maximum(nearness, 0) @ table).reshape(*waning.shape, 2, 2)
    now, most = xp.unstack(
        sums[..., 0] + prehistory[..., None] * (sums[..., 1] - sums[..., 0]), axis=-1
    )
    weeks = xp.exp(generation)
    most_immune = (1 - FEWEST_SUSCEPTIBLE) * sigmoid(depletion.clip(-12, 6)) + 1e-7
    most = most + 0.5 * weeks * origin.highest[:, None]
    per_count = xp.maximum(most_immune / most, xp.minimum(counted, 0.9 / most))
    return Parameters(
        generation=weeks,
        infectious=xp.exp(
            xp.minimum(log_infectious(encoded, generation).at(noise.infectious), generation)
        ),
        waning=xp.exp(waning),
        infected_per_count=per_count,
        prehistory=prehistory,
        recovered=per_count * now,
    )
