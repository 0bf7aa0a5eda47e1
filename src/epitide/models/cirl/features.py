"""What the pre-trained network sees: ratios of cases to infectiousness, and how noisy they are.

Ratios do not depend on the size of the epidemic, and the generation interval is already in them.
Each feature has a name, is `[location, period]` or `[location, 1]`, and is of about unit size.
"""

from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.surveillance import Surveillance
from epitide.models.cirl.deconvolution import DELAY_FEATURES, Lags, centred_lags, deconvolve
from epitide.models.cirl.evidence import Evidence, gather_evidence
from epitide.models.cirl.noise import Noise, measure_noise
from epitide.models.cirl.ratios import WIDEST_WINDOW, WindowRatios, log_ratio
from epitide.models.shared.renewal_inputs import delays_by_period
from epitide.numerics.incidence import window_sums
from epitide.numerics.renewal import mean_lag_days

ROUGHNESS_REACH = 60
Features = dict[str, Floats]


class Inputs(NamedTuple):
    """On the periods of the reports, with one median delay more.

    Attributes:
        shift: `[location]`: that delay. Infections of period t stand at position t + shift.
        level: With a delay, a first guess of infections; else 0.
    """

    evidence: Evidence
    noise: Noise
    features: Features
    shift: Ints
    level: Floats
    lags: Lags | None = None

    def stacked(self) -> Floats:
        """`[period, location, feature]`."""
        rows, periods = self.level.shape
        stack = np.empty((len(self.features), periods, rows), np.float32)
        for layer, feature in zip(stack, self.features.values(), strict=True):
            layer[:] = feature.T
        return stack.transpose(1, 2, 0)


def network_inputs(data: Surveillance) -> Inputs:
    pmfs = delays_by_period(data)
    lags = None if pmfs is None else centred_lags(pmfs, data.timeline.cadence.days)
    shift = np.zeros(len(data.locations), np.int64) if lags is None else lags.median
    evidence = gather_evidence(data, shift)
    noise = measure_noise(evidence)
    features, week = _ratios(evidence, noise.sd.astype(np.float32))
    features |= _noise(noise) | _reporting(evidence) | _setting(evidence)
    if lags is None:
        features |= dict.fromkeys(DELAY_FEATURES, np.zeros((1, 1)))
        return Inputs(evidence, noise, features, shift, np.zeros(week.shape))
    undone = deconvolve(evidence, noise, lags, week)
    features |= {name: undone.features[name] for name in DELAY_FEATURES}
    return Inputs(evidence, noise, features, shift, undone.level, lags)


def _ratios(evidence: Evidence, noise: Floats) -> tuple[Features, Floats]:
    """Log ratios over many windows, mostly as differences from the one over seven periods."""
    weight, infectiousness = evidence.weight.astype(np.float32), evidence.infectiousness
    cases, exposure = evidence.counts / evidence.weekday, infectiousness * weight
    over = WindowRatios(cases, exposure).over
    month = over(-WIDEST_WINDOW, WIDEST_WINDOW, 0)
    fortnight = over(-7, 7, month)
    week = over(-3, 3, fortnight)
    today = (log_ratio(cases, infectiousness) - week) * weight
    surprise = np.arcsinh(today / noise)
    padded = np.pad(surprise, ((0, 0), (14, 14)))
    sides = {
        2: (over(-2, -1, week), over(0, 1, week)),
        4: (over(-4, -1, week), over(0, 3, week)),
        10: (over(-10, -1, fortnight), over(0, 9, fortnight)),
    }
    others = {"3": over(-1, 1, week), "15": fortnight, "31": month}
    for periods in (4, 10):
        others[f"{periods}_before"], others[f"{periods}_after"] = sides[periods]
    others |= _generations(evidence, cases, exposure, week) | _whole_weeks(evidence, week)

    features = {"ratio": 2.5 * week, "ratio_sign": np.tanh(4 * week), "ratio_today": 3 * today}
    features |= {f"ratio_{name}": np.arcsinh(6 * (other - week)) for name, other in others.items()}
    for offset in (-14, -7, -2, -1, 0, 1, 2, 7, 14):
        features[f"surprise_{offset:+}"] = padded[:, 14 + offset :][:, : week.shape[1]]
    for periods, (before, after) in sides.items():
        features[f"change_{periods}"] = np.arcsinh((after - before) * (periods / 2) ** 0.5 / noise)
    for block, ratios in {2: sides[2][1], 4: sides[4][1], 9: over(0, 8, week)}.items():
        rough = _roughness(ratios, block, weight, noise)
        features[f"roughness_{block}"], features[f"bursts_{block}"] = rough
    return features | _pattern_misfit(evidence, today), week


def _generations(evidence: Evidence, cases: Floats, exposure: Floats, week: Floats) -> Features:
    """Chance in transmission is passed on to the next generation; noise in reporting is not."""
    offspring, their_exposure, parents = (
        evidence.infectiousness_of(values.astype(np.float32))
        for values in (cases[:, ::-1], exposure[:, ::-1], evidence.infectiousness)
    )
    usual = np.exp(week)
    return {
        "of_offspring": log_ratio(offspring[:, ::-1] + usual, their_exposure[:, ::-1] + 1),
        "of_parents": log_ratio(evidence.seen_infectiousness + usual, parents + 1),
    }


def _whole_weeks(evidence: Evidence, week: Floats) -> Features:
    """Ratios of the counts as given. Over seven days they hold under any weekday pattern."""
    patterned = (evidence.cleared * (evidence.weekday - 1)).astype(np.float32)
    infectiousness = np.maximum(evidence.infectiousness + evidence.infectiousness_of(patterned), 0)
    over = WindowRatios(evidence.counts, infectiousness * evidence.known).over
    exposure = evidence.infectiousness * evidence.weight * evidence.weekday
    weighted = WindowRatios(evidence.counts, exposure).over
    return {
        "by_busy_days": weighted(-3, 3, week),
        "by_busy_days_before": weighted(-6, 0, week),
        "as_given": over(-3, 3, week),
        "as_given_before": over(-6, 0, week),
        "as_given_week_before": over(-13, -7, week),
        "as_given_after": over(0, 6, week),
    }


def _pattern_misfit(evidence: Evidence, today: Floats) -> Features:
    """The slope of the residuals on the log weekday factors: -1 if the pattern has stopped."""
    pattern = np.log(evidence.weekday) * evidence.weight
    terms = np.stack([pattern * today, pattern**2])
    windows = {"before": (6, 0), "around": (7, 7)}
    sums = {name: window_sums(terms, *window) for name, window in windows.items()}
    return {
        f"pattern_misfit_{name}": 2 * (both / (squares + 0.1)).clip(-2, 2)
        for name, (both, squares) in sums.items()
    }


def _roughness(ratios: Floats, block: int, weight: Floats, noise: Floats) -> Floats:
    """How much the ratios of neighbouring blocks bend, beyond what independent noise would give.

    Two averages: one over all periods, and one that leans on the noisiest, where a bend is more
    likely a burst of superspreading than a change in Rt.
    """
    padded = np.pad(np.stack([ratios, weight]), ((0, 0), (0, 0), (block, 2 * block)))
    length = ratios.shape[1]
    before, now, after, beyond = (
        padded[..., start : start + length] for start in range(0, 4 * block, block)
    )
    bend = np.abs(before[0] - 2 * now[0] + after[0]) * (block / 6) ** 0.5 / noise
    # Zero on average for independent noise, and a step in Rt hardly moves it.
    excess = np.log(bend + 0.4) - 0.05
    counted = before[1] * now[1] * beyond[1]
    weights = np.stack([counted, counted * noise.clip(max=0.4) ** 2 / 0.02])
    total, evidence = window_sums(np.stack([weights * excess, weights]), *[ROUGHNESS_REACH] * 2)
    return 4 * total / (evidence + np.array([5, 0.3])[:, None, None])


def _noise(noise: Noise) -> Features:
    return {
        "log_noise": np.log(noise.sd) + 1.5,
        "noise": 3 * noise.sd.clip(max=1.5) - 1,
        "scatter": np.log(noise.scatter).clip(-2, 4),
        "lasting_scatter": np.log(noise.lasting_scatter).clip(-2, 4),
    }


def _reporting(evidence: Evidence) -> Features:
    infectiousness = evidence.infectiousness.astype(np.float32)
    failures, reports = window_sums(np.stack([evidence.p_false_zero, evidence.known]), 30, 30)
    return {
        "log_infectiousness": (np.log1p(infectiousness).clip(max=10) - 4) / 2.5,
        "poisson_noise": 3 / np.sqrt(infectiousness + 1) - 1,
        "nobody_infectious": 2 / (1 + 10 * infectiousness),
        "missing": 2.0 * ~evidence.known,
        "zero": 2.0 * (evidence.known & (evidence.counts == 0)),
        "p_false_zero": 2 * evidence.p_false_zero,
        "false_zero_rate": 6 * failures / (reports + 1),
        "evened": 2.0 * evidence.evened,
        "imported_share": 3 * evidence.imported / (evidence.cleared + 1),
        "log_weekday": 3 * np.log(evidence.weekday),
        "nowcast_sd": 8 * evidence.log_sd.clip(max=0.8),
    }


def _setting(evidence: Evidence) -> Features:
    kernels = evidence.kernels
    mean = mean_lag_days(kernels)[:, None]
    mean_square = (kernels @ np.arange(1, kernels.shape[1] + 1) ** 2)[:, None]
    since_first = np.cumsum(evidence.known, axis=1, dtype=np.float32)
    edges = {"start": since_first, "end": since_first[:, -1:] - since_first}
    return {
        "generation_mean": 1.5 * np.log(mean.clip(max=35) / 5),
        "generation_spread": 4 * (np.sqrt((mean_square / mean**2 - 1).clip(0, 1.44)) - 0.5),
        "weekly": np.full_like(mean, 2.0 * (evidence.cadence is Cadence.WEEK)),
        "unseen": 3 * evidence.unseen,
        "seen_infectiousness": log_ratio(evidence.seen_infectiousness, evidence.infectiousness),
    } | {
        f"within_{scale}_of_{name}": 2 * np.exp(-np.minimum(distance / scale, 30))
        for name, distance in edges.items()
        for scale in (3, 15)
    }
