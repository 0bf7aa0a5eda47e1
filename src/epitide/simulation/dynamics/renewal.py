"""Whole people infected day by day, by a stochastic renewal process."""

from dataclasses import dataclass

import numpy as np

from epitide.core.arrays import Floats
from epitide.simulation.draws import Rng, Setting, at_each_place
from epitide.simulation.epidemic import Epidemic

MOST_INFECTIONS = 1e11


@dataclass(frozen=True, eq=False, kw_only=True)
class Renewal:
    """
    Attributes:
        r0: `[panel, place, day]`: Rt if everyone were susceptible.
        kernels: `[panel, place, lag]`: the generation interval, from a lag of one day.
        imported: `[panel, place, day]` people infected elsewhere or from one source.
        earlier: `[panel, place, lag]` infections before the first day, oldest first.
        susceptible: The share at the start.
        waning: The daily rate at which immunity is lost.
        superspreading: One over the dispersion k of how many each case infects.
        burst_days: How long a superspreader's luck lasts.
        burst_rise: The share of that luck that sets in on each day.
        onsets: Like `kernels`, but to the day on which it starts to set in. By default, `kernels`.
        gatherings: The day-to-day squared coefficient of variation of everyone's contacts.
    """

    r0: Floats
    kernels: Floats
    imported: Setting = 0.0
    earlier: Setting = 0.0
    population: Setting = np.inf
    susceptible: Setting = 1.0
    waning: Setting = 0.0
    superspreading: Setting = 0.0
    burst_days: Setting = 2.0
    burst_rise: Setting = 0.7
    onsets: Floats | None = None
    gatherings: Setting = 0.0


def renewal_epidemic(rng: Rng, model: Renewal) -> Epidemic:
    """Local infections are Poisson about Rt x infectiousness, and Rt is R0 x the susceptibles."""
    shape, days, lags = model.r0.shape[:2], model.r0.shape[2], model.kernels.shape[-1]
    population, susceptible, waning, superspreading, burst_days, gatherings = at_each_place(
        shape,
        *(model.population, model.susceptible, model.waning),
        *(model.superspreading, model.burst_days, model.gatherings),
    )
    imported = np.broadcast_to(model.imported, model.r0.shape)
    infections = np.zeros((*shape, lags + days))
    infections[..., :lags] = model.earlier
    rt, infectiousness, left = np.empty((3, *shape, days))
    oldest_first = np.ascontiguousarray(model.kernels[..., ::-1])
    (rise,) = at_each_place(shape, model.burst_rise)
    onsets = None if model.onsets is None else np.ascontiguousarray(model.onsets[..., ::-1])
    bursts, gathers = superspreading.any(), gatherings.any()
    dispersion, contacts = 1 / np.maximum([superspreading, gatherings], 1e-12)
    fading = -np.expm1(-1 / burst_days)
    becoming_infectious, burst = np.zeros((2, *shape))
    for day in range(days):
        recent = infections[..., day : day + lags]
        load = infectiousness[..., day] = np.vecdot(recent, oldest_first)
        rt[..., day] = model.r0[..., day] * susceptible
        if bursts:
            # People differ in how many they infect, and each does so within a few days.
            starting = load if onsets is None else np.vecdot(recent, onsets)
            luck = rng.standard_gamma(starting * dispersion) / dispersion - starting
            becoming_infectious += rise * (luck - becoming_infectious)
            burst += fading * (becoming_infectious - burst)
        mean = rt[..., day] * (load + burst)
        if gathers:
            mean *= rng.standard_gamma(contacts) / contacts
        local = rng.poisson(mean.clip(0, MOST_INFECTIONS))
        room = np.rint(np.minimum(population, 1e18) * susceptible)
        new = infections[..., lags + day] = np.minimum(local, room) + imported[..., day]
        susceptible = np.maximum(susceptible - new / population, 0)
        susceptible = left[..., day] = susceptible + waning * (1 - susceptible)
    hidden = {"rt": rt, "susceptible": left, "infectiousness": infectiousness, "imported": imported}
    return Epidemic(infections[..., lags:], people=True, hidden=hidden)
