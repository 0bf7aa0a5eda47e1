"""The serial interval: from an infector's onset to that of the case it infected."""

from dataclasses import replace

import numpy as np

from epitide.core.arrays import Ints
from epitide.core.delays import DelayDistribution
from epitide.core.errors import InputError
from epitide.core.generation import gamma_interval
from epitide.core.line_list import LineList
from epitide.core.surveillance import Surveillance
from epitide.outbreak.pace import days_to_spare
from epitide.outbreak.truncation import (
    FEWEST_PAIRS,
    FittedDelay,
    Pairs,
    TooFewError,
    fit_delay,
    usable,
)

# With fewer, a case that precedes its infector is more likely a mistake than early spread.
NEGATIVE_SHARE = 0.02
FARTHEST_AHEAD_DAYS = 14
BETWEEN_OUTBREAKS = 0.15
"""How far one outbreak's mean interval is assumed to lie from a published one, as a share of it."""
HOW_TO_LINK = (
    "Add a column of infectors' ids (--role infector=COL) or pass --contacts FILE; both need "
    "dates of onset."
)


def fit_serial(cases: LineList, rng: np.random.Generator) -> FittedDelay:
    """Each interval is judged against how long its infector has been followed.

    While cases grow, most infectors are recent and only their short intervals can have been seen,
    so this removes the bias of growth without estimating its rate.
    """
    lags = cases.dates["onset"] - cases.dates["infector_onset"]
    early = lags[(lags < 0) & (lags >= -FARTHEST_AHEAD_DAYS)]
    is_early = len(early) >= max(2, NEGATIVE_SHARE * np.isfinite(lags).sum())
    shift = 3 - int(early.min()) if is_early else 0
    pairs = Pairs(lags + shift, lags + shift, days_to_spare(cases, rng))
    rows = usable(pairs)
    if rows.sum() < FEWEST_PAIRS:
        raise TooFewError(f"fewer than {FEWEST_PAIRS} cases have an onset and an infector with one")
    pairs = pairs.take(rows)
    fitted = fit_delay(pairs, rng, shift=shift)
    if cases.infector is None:
        return fitted
    # The draws of the mean are spread to what so many independent pairs would have left open.
    means = fitted.family.mean
    extra = np.sqrt(_design_effect(pairs, cases.infector[rows], fitted) - 1) * np.log(means).std()
    noise = extra * rng.standard_normal((len(means) // 2, 1))
    spread = means * np.exp(np.stack([noise, -noise], axis=1).reshape(means.shape))
    return replace(fitted, family=replace(fitted.family, mean=spread))


def serial_interval(
    data: Surveillance, prior: DelayDistribution | None = None
) -> DelayDistribution:
    """A line list's own serial interval as a generation interval, combined with any other."""
    cases = data.line_list
    if cases is None or "infector_onset" not in cases.dates or "onset" not in cases.dates:
        raise InputError(f"{data.source} does not say who infected whom. {HOW_TO_LINK}")
    try:
        fitted = fit_serial(cases, np.random.default_rng(0))
    except TooFewError as error:
        raise InputError(
            f"{data.source} gives no serial interval: {error}. Use --disease, or "
            "--generation-mean and --generation-sd."
        ) from None
    return as_generation_interval(fitted, prior)


def as_generation_interval(
    fitted: FittedDelay, prior: DelayDistribution | None = None
) -> DelayDistribution:
    source = f"serial interval of {fitted.pairs:,} pairs in this list"
    own = fitted.distribution(source)
    mean, sd, se = (
        float(np.median(fitted.mean)),
        own.stated_sd_days or own.sd_days,
        own.mean_se_days,
    )
    if prior is not None:
        doubt = prior.mean_se_days**2 + (BETWEEN_OUTBREAKS * prior.mean_days) ** 2
        gap = prior.mean_days - mean
        # A published value that the pairs contradict is from another kind of outbreak.
        doubt = max(doubt, gap**2 - se**2)
        share = se**2 / (se**2 + doubt)
        mean, se = mean + share * gap, se * float(np.sqrt(1 - share))
        sd += share * ((prior.stated_sd_days or prior.sd_days) - sd)
        source += f", with a weight of {share:.0%} on {prior.source}"
    if mean <= 1:
        raise TooFewError(
            "The list's serial interval is a day or less, which suggests a common source and not "
            "spread between cases. Check the infectors, or use --disease."
        )
    return replace(gamma_interval(mean, sd, source, se), disease=prior and prior.disease)


def _design_effect(pairs: Pairs, infector: Ints, fitted: FittedDelay) -> float:
    """One infector's intervals share its onset, so many of them tell less than as many others."""
    pmf = fitted.distribution("").pmf
    window = np.minimum(pairs.longest + pairs.slack, len(pmf) - 1).astype(int)
    expected = np.cumsum(pmf * np.arange(len(pmf))) / np.maximum(np.cumsum(pmf), 1e-12)
    residual = pairs.longest - expected[window]
    index = np.unique(infector, return_inverse=True)[1]
    size = np.bincount(index)
    products = (np.bincount(index, residual) ** 2).sum() - (residual**2).sum()
    scale = (size * (size - 1)).sum() * (residual**2).mean()
    correlation = np.clip(products / scale, 0, 1) if scale else 0
    return float(1 + (size[index].mean() - 1) * correlation)
