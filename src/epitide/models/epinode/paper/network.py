"""The published network for one series: controls to latent ODEs, to bounded rates, to SIRS."""

from functools import partial
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Array
from epitide.models.epinode.paper.latent import Field, latent_path
from epitide.numerics.backend import jax, jnp
from epitide.numerics.compartments import Sirs, sirs_step
from epitide.numerics.logistic import logit
from epitide.numerics.training import adam, minimise

Weights = dict[str, Array]
FIRST_DAMPING = (0.05, 0.2, 0.5)
CURRICULUM_SHARE = 0.3
VARYING_COST = 300.0


class Structure(NamedTuple):
    """What the compiled code depends on."""

    substeps: int
    observes_flow: bool
    damped: bool = True
    varying_rates: bool = True


class Problem(NamedTuple):
    """One series. `controls` is `[channel, time, delay]`; `bounds` is `[low or high, rate]`."""

    controls: Array
    bounds: Array
    first_infected: Array


class Rollout(NamedTuple):
    """Arrays over time. `rates` is `[time, rate]`, per period."""

    observed: Array
    state: Sirs
    rates: Array


def initial_weights(
    rng: np.random.Generator,
    problem: Problem,
    mean_infected: float,
    latent: int,
    width: int,
    new: bool = False,
) -> Weights:
    """Random layers, with biases at the constant rates whose equilibrium is the series' mean.

    A `new` epidemic has no equilibrium yet, and starts with nearly everyone susceptible.
    """
    channels, _, delays = problem.controls.shape

    def layer(*shape: int, gain: float = 1.0) -> Array:
        return gain * rng.normal(size=shape) / np.sqrt(shape[-2])

    low, high = problem.bounds
    recovery = np.sqrt(low[1] * high[1])
    waning = min(2 * recovery * mean_infected, high[2] / 2)
    susceptible = max(1 - mean_infected * (1 + recovery / max(waning, 1e-9)), 0.25)
    rates = np.array([recovery / susceptible, recovery, waning])
    if new:
        susceptible, rates = 0.98, np.array([2 * recovery, recovery, high[2] / 10])
    weights = {
        "first": layer(channels, delays, latent, gain=0.3),
        "control": layer(channels, delays, width),
        "control_bias": np.zeros((channels, width)),
        "hidden": layer(channels, latent, width, gain=0.3),
        "output": layer(channels, width, latent, gain=0.3),
        "output_bias": np.zeros((channels, latent)),
        "damping": logit((np.array(FIRST_DAMPING[-channels:]) - 0.01) / 0.99),
        "fusion": layer(channels * latent, width, gain=0.3),
        "fusion_bias": np.zeros(width),
        "rates": layer(width, 3, gain=0.01),
        "rates_bias": logit(np.clip((rates - low) / (high - low), 0.02, 0.98)),
        "susceptible": logit(min(susceptible, 0.98)),
    }
    return {name: np.asarray(array, np.float32) for name, array in weights.items()}


def latent_states(weights: Weights, controls: Array, structure: Structure) -> Array:
    """`[channel, time, latent]`."""

    def channel(part: Weights, control: Array) -> Array:
        damping = (0.01 + 0.99 * jax.nn.sigmoid(part["damping"])) * structure.damped
        field = Field(part["hidden"], part["output"], part["output_bias"], damping)
        first = control[0] @ part["first"]
        path = latent_path(field, first, control @ part["control"] + part["control_bias"])
        return jnp.concatenate([first[None], path])

    names = ("first", "control", "control_bias", "hidden", "output", "output_bias", "damping")
    parts = {name: weights[name] for name in names}
    return jax.vmap(channel)(parts, controls)


def fused_rates(weights: Weights, states: Array, bounds: Array, structure: Structure) -> Array:
    """Transmission, recovery and waning, `[time, rate]`, inside their bounds."""
    merged = states.transpose(1, 0, 2).reshape(states.shape[1], -1)
    hidden = jnp.tanh(merged @ weights["fusion"] + weights["fusion_bias"])
    logits = structure.varying_rates * hidden @ weights["rates"] + weights["rates_bias"]
    return bounds[0] + (bounds[1] - bounds[0]) * jax.nn.sigmoid(logits)


def rollout(weights: Weights, problem: Problem, structure: Structure) -> Rollout:
    """Each period's rates carry the state from the end of the period before to its own end."""
    states = latent_states(weights, problem.controls, structure)
    rates = fused_rates(weights, states, problem.bounds, structure)
    infected = problem.first_infected
    susceptible = (1 - infected) * jax.nn.sigmoid(weights["susceptible"])
    first = jnp.stack([susceptible, infected, 1 - infected - susceptible])

    @partial(jax.checkpoint, prevent_cse=False)
    def step(state: Array, rate: Array) -> tuple[Array, Array]:
        after, new = sirs_step(Sirs(*state), *rate, dt=1 / structure.substeps)
        return jnp.stack(after), jnp.stack([*after, new])

    _, path = jax.lax.scan(step, first, jnp.repeat(rates[1:], structure.substeps, axis=0))
    path = path.reshape(-1, structure.substeps, 4)
    state = Sirs(*jnp.concatenate([first[None], path[:, -1, :3]]).T)
    first_flow = rates[0, 0] * susceptible * infected
    flow = jnp.concatenate([first_flow[None], path[:, :, 3].sum(1)])
    return Rollout(flow if structure.observes_flow else state.infected, state, rates)


compiled_rollout = jax.jit(rollout, static_argnames="structure")


@partial(jax.jit, static_argnames="structure")
def transmission_changes(weights: Weights, problem: Problem, structure: Structure) -> Array:
    """Each channel's part, `[channel, time]`, of the change in log transmission.

    Integrated gradients along the straight line between successive latent states.
    """
    states = latent_states(weights, problem.controls, structure)
    change = jnp.diff(states, axis=1, prepend=states[:, :1])

    def part(share: Array) -> Array:
        def total(points: Array) -> Array:
            return jnp.log(fused_rates(weights, points, problem.bounds, structure)[:, 0]).sum()

        return (jax.grad(total)(states - share * change) * change).sum(-1)

    return jax.vmap(part)((jnp.arange(32) + 0.5) / 32).mean(0)


@partial(jax.jit, static_argnames=("structure", "epochs", "rate"))
def train(
    weights: Weights,
    problem: Problem,
    rehearsals: Array,
    target: Array,
    emphasis: Array,
    *,
    structure: Structure,
    epochs: int,
    rate: float,
) -> Weights:
    """Descend the MSE weighted by `emphasis`, over a lengthening prefix.

    Each epoch takes the next of `rehearsals` as its controls. Rates pay a little for varying.
    """
    position = jnp.cumsum(emphasis > 0) / (emphasis > 0).sum()
    mean = jnp.average(target, weights=emphasis)
    variance = jnp.average((target - mean) ** 2, weights=emphasis) + (0.01 * mean) ** 2 + 1e-20

    def loss(weights: Weights, epoch: Array) -> Array:
        controls = rehearsals[epoch % len(rehearsals)]
        run = rollout(weights, problem._replace(controls=controls), structure)
        prefix = emphasis * (position <= 0.2 + 0.8 * epoch / (CURRICULUM_SHARE * epochs))
        misfit = (prefix * (run.observed - target) ** 2).sum() / (prefix.sum() * variance + 1e-30)
        varying = (run.rates / problem.bounds[1]).var(axis=0).sum()
        return misfit + VARYING_COST * varying / (emphasis > 0).sum()

    return minimise(loss, weights, adam(rate, epochs), epochs)[0]
