"""The weeks after the origin: rates from the latent ODEs, SIRS, and the observation step.

The residual channel is noise here. Nothing but SIRS tells a path where it has been.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Array
from epitide.models.epinode.inputs import Origin
from epitide.models.epinode.network import (
    FASTEST_GROWTH,
    FEWEST_SUSCEPTIBLE,
    LATENT,
    RECOVERY_SWING,
    WANING_SWING,
    Encoded,
    Noise,
    Parameters,
    damped_step,
    latent_paths,
    named,
    softsign,
)
from epitide.numerics.layers import Weights, dense
from epitide.numerics.logistic import sigmoid
from epitide.numerics.loops import scan

# The most that the log of a week's ascertainment differs from the draw's own.
ASCERTAINMENT_SWING = 0.5
# The most that contacts with the outside can be of a week's removals.
MOST_OUTSIDE = 0.7
# So many of the first kinds of `Noise` drive the residual ODE.
RESIDUAL_NOISES = 6


class Decoded(NamedTuple):
    """What the fusion layer says of a week ahead, `[row, sample]`, before any scaling."""

    growth: Array
    seasonal: Array
    earlier: Array
    persistence: Array
    shock_sd: Array
    recovery: Array
    waning: Array
    import_rate: Array
    import_level: Array
    ascertainment: Array
    report_sd: Array


class Rates(NamedTuple):
    """Per week. `ordinary_growth` is what they would give in an ordinary year."""

    transmission: Array
    recovery: Array
    waning: Array
    imports: Array
    ordinary_growth: Array


class Weeks(NamedTuple):
    """`[week, row, sample]`. Rates are per week, and compartments are shares at the week's start.

    Attributes:
        expected: The log of the expected count, less `origin.level`.
        report_sd: The log sd of reports about it, beyond Poisson noise.
        infections: As a share of the population, counted as they leave the infected.
        imported: The share of the week's infections that came from outside.
    """

    expected: Array
    report_sd: Array
    transmission: Array
    recovery: Array
    waning: Array
    susceptible: Array
    infections: Array
    imported: Array


Mechanism = Callable[[Rates, Array, Array, Array], tuple[Array, Array]]


def sirs_week(
    rates: Rates, susceptible: Array, infected: Array, recovered: Array
) -> tuple[Array, Array]:
    """The infected and the recovered a week on, by a leapfrog step that is stable at any rates."""
    xp = infected.__array_namespace__()
    growth = rates.transmission * susceptible - rates.recovery
    after = infected * xp.exp(growth.clip(-FASTEST_GROWTH, FASTEST_GROWTH)) + rates.imports + 1e-25
    after = xp.minimum(after, (infected + susceptible) / (1 + rates.recovery))
    return after, recovered * xp.exp(-rates.waning) + after * rates.recovery


def weeks_ahead(
    weights: Weights,
    origin: Origin,
    context: Array,
    encoded: Encoded,
    drawn: Parameters,
    noise: Noise,
    shocks: Array,
    mechanism: Mechanism = sirs_week,
) -> tuple[Array, Weeks]:
    """The log expected count in the origin's own week, and the weeks after it.

    Args:
        shocks: Standard normal draws `[week, row, sample]`.
        mechanism: Something else in place of SIRS, to measure what SIRS is worth.
    """
    xp = origin.state.__array_namespace__()
    ahead = origin.ahead
    drives = {
        name: dense(weights, f"{name}_control", getattr(ahead, name))
        + dense(weights, f"{name}_context", context)[:, None]
        for name in ("trend", "season")
    }
    first = [xp.tanh(dense(weights, f"{name}_first", context)) for name in (*drives, "residual")]
    slow = xp.concat(
        [*latent_paths(weights, drives, first[:2]), ahead.trend, ahead.season], axis=-1
    )
    slow = dense(weights, "fusion_slow", slow) + dense(weights, "fusion_context", context)[:, None]
    slow = xp.maximum(slow, 0)
    slow = slow + xp.maximum(dense(weights, "fusion_block", slow), 0)
    seasonal = ((0.1 + 0.5 * dense(weights, "slopes", slow)) * ahead.slopes).sum(axis=-1)
    bumps = (dense(weights, "bumps", slow) * origin.bumps).sum(axis=-1)
    outside = ((0.3 + 0.5 * dense(weights, "outside", slow)) * origin.ordinary).sum(axis=-1)
    # Weeks in which the years have differed little are calm, and stay close to an ordinary year.
    unrest = softsign(0.5 * dense(weights, "unrest", slow)[..., 0] + 0.7 * origin.unevenness, 3)
    bend = ahead.slopes[..., 2] - ahead.slopes[..., 1]
    path_noise = xp.stack(noise[:RESIDUAL_NOISES], axis=-1)
    residual_drive = dense(weights, "residual_context", context)[:, None]
    residual_drive = residual_drive + dense(weights, "residual_noise", path_noise)

    level = 0.5 * encoded.level + 2 * sigmoid(encoded.level_sd - 3) * noise.level
    growth = 0.3 * encoded.growth + sigmoid(encoded.growth_sd - 2) * noise.growth
    growth = growth + 0.1 * encoded.growth_by_level * noise.level
    # Those infected already trail new infections by a generation. The rest of the delay is a queue.
    delay, stock = origin.disease.delay[:, None], origin.disease.stock[:, None]
    queue = xp.maximum(delay - (1 - stock) * drawn.generation, 0)
    per_count, recovery = drawn.infected_per_count, 1 / drawn.generation
    reports = per_count * xp.exp(level.clip(-8, 4))
    infected = reports * xp.maximum(1 + queue * softsign(growth, 1), 0.2) / recovery
    first_susceptible = xp.maximum(1 - drawn.recovered - infected, FEWEST_SUSCEPTIBLE)

    # Transmission is decoded as the growth that it would give in an ordinary year.
    kept = xp.exp(-drawn.waning[..., None] * np.arange(53, dtype=np.float32))
    usual_immune = (kept[..., :52] * origin.usual_year[:, None]).sum(axis=-1) / (1 - kept[..., 52])
    usual_immune = per_count * usual_immune
    first_usual = _log_susceptible(usual_immune)
    usual_course = sigmoid(encoded.usual_course + 1)
    catching_up = xp.exp(-0.5 * sigmoid(encoded.catching_up - 2))

    def week(carry: tuple[Array, ...], item: tuple[Array, ...]) -> tuple[tuple[Array, ...], Weeks]:
        latent, growth, infected, recovered, reports, usual_immune, offset = carry
        slow_drive, slow_rates, seasonal, bend, bump, usual, outside, unrest, shock = item
        drive = residual_drive + shock[..., None] * weights["residual_shock"]
        latent = damped_step(weights, "residual", latent, drive)
        hidden = xp.maximum(dense(weights, "fusion_fast", latent) + slow_drive[:, None], 0)
        out = named(Decoded, dense(weights, "rates", hidden) + slow_rates[:, None])
        swing = xp.exp(unrest)

        volatility = 0.3 * noise.volatility - 2.5
        wanted = (
            growth
            + seasonal
            + swing * (0.2 * out.growth + out.seasonal * seasonal + out.earlier * bend)
        )
        growth = (
            sigmoid(out.persistence + 1) * growth
            + sigmoid(out.shock_sd + volatility + unrest) * shock
        )
        removal = recovery * xp.exp(softsign(0.3 * out.recovery, RECOVERY_SWING))
        waning = drawn.waning * xp.exp(softsign(out.waning, WANING_SWING))
        reference = xp.exp(usual_course * _log_susceptible(usual_immune) + offset[0] + offset[1])
        # Contacts with the outside, where the epidemic runs much as in an ordinary year.
        leak = (
            MOST_OUTSIDE * xp.minimum(removal, 1) * sigmoid(2 * out.import_rate - 1 - 1.5 * unrest)
        )
        imports = (
            -xp.expm1(-leak)
            * per_count
            * xp.exp((outside + swing * out.import_level).clip(-25, 12))
            / recovery
        )
        transmission = xp.maximum(removal + wanted - leak, 0.05 * removal) / reference

        rates = Rates(transmission, removal, waning, imports, wanted)
        susceptible = xp.maximum(1 - infected - recovered, 1e-3)
        local = transmission * susceptible * infected
        infected, recovered = mechanism(rates, susceptible, infected, recovered)
        reports = (queue * reports + infected * recovery) / (1 + queue)
        found = softsign(0.2 * out.ascertainment + bump, ASCERTAINMENT_SWING)

        usual_immune = usual_immune * kept[..., 1] + per_count * xp.exp(usual)
        offset = (offset[0], offset[1] * catching_up)
        return (latent, growth, infected, recovered, reports, usual_immune, offset), Weeks(
            expected=xp.log(reports / per_count) + found,
            report_sd=sigmoid(out.report_sd + volatility),
            transmission=transmission,
            recovery=removal,
            waning=waning,
            susceptible=susceptible,
            infections=infected * removal,
            imported=imports / (imports + local),
        )

    # The reference starts at the draw's own susceptibles, and moves over to an ordinary year's.
    start = xp.log(first_susceptible)
    offset = ((1 - usual_course) * start, usual_course * (start - first_usual))
    latent = xp.broadcast_to(first[2][:, None], (*level.shape, LATENT))
    by_week = (
        dense(weights, "fusion_drive", slow),
        dense(weights, "rates_slow", slow),
        *(
            values[..., None]
            for values in (seasonal, 3 * bend, bumps, origin.ordinary[..., 0], outside, unrest)
        ),
    )
    carry = (latent, growth, infected, drawn.recovered, reports, usual_immune, offset)
    _, weeks = scan(week, carry, (*(values.swapaxes(0, 1) for values in by_week), shocks))
    return level, Weeks(*weeks)


def _log_susceptible(immune: Array) -> Array:
    """Of an ordinary year. It stays finite for a draw in which that year would infect everyone."""
    xp = immune.__array_namespace__()
    left = 1 - immune
    return xp.log((left + xp.sqrt(left**2 + 0.004)) / 2 + 0.01)
