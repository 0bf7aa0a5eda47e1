"""Starting weights, and the loss: the CRPS of paths, and the likelihood of the true rates."""

import numpy as np

from epitide.core.arrays import Array
from epitide.models.epinode import network
from epitide.models.epinode.ahead import RESIDUAL_NOISES, Decoded, Mechanism, sirs_week, weeks_ahead
from epitide.models.epinode.network import CONTEXT, FUSION, LATENT, WIDTH, Noise, Normal
from epitide.models.epinode.past import DecodedPast, past_rates
from epitide.models.epinode.quantities import CHANNELS
from epitide.numerics.backend import jax, jnp
from epitide.numerics.layers import Weights, initial_layers
from epitide.simulation.draws import Rng
from training.epinode.examples import Ahead, Batch, Past

SAMPLES = 4
SLOW_FUSION = PAST_FUSION = 64
TRUTH_WEIGHT = 0.015
# Curves with no mechanism are drawn weakly to these: a log weekly waning rate, and the logit of
# the most that were ever immune.
WANING_PRIOR, DEPLETION_PRIOR, PRIOR_WEIGHT = Normal(-4.2, 1.0), Normal(-0.6, 1.1), 0.4

OUTPUT_LAYERS = ("encoded", "slopes", "outside", "unrest", "bumps", "rates", "rates_slow")


def initial_weights(rng: Rng, batch: Batch) -> Weights:
    origin, past = batch.near.origin, batch.past.controls
    slow_inputs = 2 * LATENT + origin.ahead.trend.shape[-1] + origin.ahead.season.shape[-1]
    layers = {
        "encoder": ((origin.state.shape[-1], CONTEXT), 0.7),
        "block1": ((CONTEXT, CONTEXT), 0.7),
        "block2": ((CONTEXT, CONTEXT), 0.7),
        "encoded": ((CONTEXT, len(network.Encoded._fields)), 0.03),
        "residual_noise": ((RESIDUAL_NOISES, WIDTH), 0.7),
        "fusion_slow": ((slow_inputs, SLOW_FUSION), 0.7),
        "fusion_context": ((CONTEXT, SLOW_FUSION), 0.5),
        "fusion_block": ((SLOW_FUSION, SLOW_FUSION), 0.5),
        "fusion_drive": ((SLOW_FUSION, FUSION), 0.7),
        "fusion_fast": ((LATENT, FUSION), 1.0),
        "slopes": ((SLOW_FUSION, origin.ahead.slopes.shape[-1]), 0.03),
        "outside": ((SLOW_FUSION, origin.ordinary.shape[-1]), 0.03),
        "unrest": ((SLOW_FUSION, 1), 0.03),
        "bumps": ((SLOW_FUSION, origin.bumps.shape[-1]), 0.03),
        "rates": ((FUSION, len(Decoded._fields)), 0.05),
        "rates_slow": ((SLOW_FUSION, len(Decoded._fields)), 0.02),
        "past_fusion": ((3 * LATENT + sum(u.shape[-1] for u in past[:3]), PAST_FUSION), 1.0),
        "past_block": ((PAST_FUSION, PAST_FUSION), 1.0),
        "past_rates": ((PAST_FUSION, len(DecodedPast._fields)), 0.05),
        "past_slopes": ((PAST_FUSION, past.slopes.shape[-1]), 0.05),
    }
    others = {"residual_shock": rng.normal(0, 0.5, WIDTH).astype(np.float32)}
    for channel in CHANNELS:
        layers[f"{channel}_first"] = ((CONTEXT, LATENT), 0.5)
        layers[f"{channel}_context"] = ((CONTEXT, WIDTH), 0.5)
        layers[f"past_{channel}_control"] = ((getattr(past, channel).shape[-1], WIDTH), 1.0)
        if controls := getattr(origin.ahead, channel).shape[-1]:
            layers[f"{channel}_control"] = ((controls, WIDTH), 1.0)
        for name in (channel, f"past_{channel}"):
            layers[f"{name}_state"] = ((LATENT, WIDTH), 0.5)
            layers[f"{name}_field"] = ((WIDTH, LATENT), 0.7)
            others[f"{name}_damping"] = np.linspace(-3, 1, LATENT, dtype=np.float32)
    return initial_layers(rng, layers) | others


def _crps(samples: Array, truth: Array) -> Array:
    """The unbiased estimator, over the last axis, of which 4 samples give every pair."""
    near, far = (jnp.abs(samples - jnp.roll(samples, n, -1)).mean(-1) for n in (1, 2))
    return jnp.abs(samples - truth[..., None]).mean(-1) - near / 3 - far / 6


def _surprise(normal: Normal, truth: Array) -> Array:
    """The negative log likelihood where the truth is known. Far misses count only linearly."""
    known = jnp.isfinite(truth)
    score = jnp.abs(jnp.where(known, truth, 0) - normal.mean) / normal.sd
    return known * (jnp.log(normal.sd) + jnp.where(score < 3, score**2 / 2, 3 * score - 4.5))


def _logit(share: Array) -> Array:
    share = share.clip(1e-4, 0.97)
    return jnp.log(share / (1 - share))


def _parameter_loss(
    examples: Ahead, encoded: network.Encoded, drawn: network.Parameters, noise: Noise
) -> Array:
    """Each parameter is scored given the true values of those before it."""
    truth, origin = examples.truth, examples.origin
    mechanistic = jnp.isfinite(truth.immune)[:, None]
    waning = jnp.where(
        mechanistic, jnp.log(truth.waning)[:, None], WANING_PRIOR.at(noise.size[:, :1])
    )
    depletion = _logit(examples.most_immune)[:, None]
    depletion = jnp.where(mechanistic, depletion, DEPLETION_PRIOR.at(noise.timing[:, :1]))
    generation = jnp.log(truth.generation)[:, None]
    weight = jnp.where(mechanistic, 1, PRIOR_WEIGHT)
    immune = _crps(_logit(drawn.recovered), _logit(jnp.nan_to_num(truth.immune, nan=0.5)))
    total = (
        _surprise(network.log_generation(origin, encoded), generation)
        + _surprise(network.log_infectious(encoded, generation), jnp.log(truth.infectious)[:, None])
        + weight * _surprise(network.log_waning(encoded, generation), waning)
        + weight * _surprise(network.logit_depletion(encoded, generation, waning), depletion)
        + mechanistic * immune[:, None]
    )
    return total.mean()


def ahead_loss(weights: Weights, examples: Ahead, key: Array, mechanism: Mechanism) -> Array:
    """CRPS of each week on two scales, of changes from week to week, and of the highest week."""
    origin, future = examples.origin, examples.future.T
    weeks, rows = future.shape
    whole = len(Noise._fields)
    draws = jax.random.normal(key, (whole + 2 * weeks, rows, SAMPLES))
    noise, (shocks, scatter) = Noise(*draws[:whole]), draws[whole:].reshape(2, weeks, rows, SAMPLES)
    context, encoded = network.encode(weights, origin)
    drawn = network.parameters(origin, encoded, noise)
    _, ahead = weeks_ahead(weights, origin, context, encoded, drawn, noise, shocks, mechanism)

    # A Poisson draw has no gradient; its square root is close to normal with sd 1/2.
    root = jnp.exp((ahead.expected + origin.level[:, None]).clip(-20, 40) / 2)
    event = examples.event[:, None]
    sd = jnp.sqrt(ahead.report_sd**2 + event / (root**2 + 1e-6))
    counts = jnp.maximum(jnp.maximum(root * (1 + sd * scatter / 2), 0) ** 2 - event / 4, 0)
    known, truth = jnp.isfinite(future), jnp.nan_to_num(future)
    # The second scale sees the peaks, and all but ignores the troughs.
    cushion = 1 + 0.2 * jnp.exp(origin.level) * origin.highest
    paths, actual = jnp.log1p(counts), jnp.log1p(truth)
    high_paths, high_actual = jnp.log(counts + cushion[:, None]), jnp.log(truth + cushion)
    weekly = known * (_crps(paths, actual) + 1.5 * _crps(high_paths, high_actual))
    changes = _crps(jnp.diff(paths, axis=0), jnp.diff(actual, axis=0)) * known[1:] * known[:-1]
    highest = _crps(high_paths[:40].max(0), high_actual[:40].max(0)) * known[:40].all(0)
    nearness = jnp.arange(1.0, weeks + 1) ** -0.4
    total = jnp.average(weekly, 0, nearness) + 0.3 * changes.mean(0) + 0.15 * highest

    true_growth = examples.truth.local_growth.T
    growth = (ahead.transmission * ahead.susceptible - ahead.recovery).clip(-3, 3)
    total += 0.2 * (jnp.isfinite(true_growth) * _crps(growth, jnp.nan_to_num(true_growth))).mean(0)
    # Wild series and short ones would otherwise drown the rest. This is known at the origin.
    total *= 1.4 / (jnp.sqrt(0.3 + origin.unrest) * (1 + jnp.sqrt(weeks / examples.weeks_seen)))
    return total.mean() + TRUTH_WEIGHT * _parameter_loss(examples, encoded, drawn, noise)


def past_loss(weights: Weights, examples: Past) -> Array:
    rates = past_rates(weights, examples.controls)
    total = _surprise(Normal(rates.growth, rates.growth_sd), examples.growth.clip(-3, 3))
    for decoded, truth in ((rates.recovery, examples.recovery), (rates.waning, examples.waning)):
        total += jnp.isfinite(truth) * jnp.abs(decoded - jnp.nan_to_num(truth))
    return total.mean()


def loss(weights: Weights, batch: Batch, mechanism: Mechanism = sirs_week) -> Array:
    near, far = jax.random.split(jax.random.key(batch.seed, impl="rbg"))
    return (
        ahead_loss(weights, batch.near, near, mechanism)
        + 0.8 * ahead_loss(weights, batch.far, far, mechanism)
        + 0.05 * past_loss(weights, batch.past)
    )
