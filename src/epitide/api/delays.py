"""`epitide.delays`."""

from numbers import Real
from typing import Unpack

from epitide.api.inputs import InputKeywords, Source, load, whole_number
from epitide.core.errors import InputError
from epitide.core.line_list_delays import Delays
from epitide.core.surveillance import Surveillance
from epitide.core.threads import one_thread
from epitide.outbreak import estimate_delays

LONGEST_DEATH_DELAY_DAYS = 120
USUAL_DEATH_DELAY_SPREAD = 0.6


@one_thread()
def delays(
    source: Source,
    *,
    death_delay_days: float | None = None,
    death_delay_sd: float | None = None,
    seed: int = 0,
    **options: Unpack[InputKeywords],
) -> Delays:
    """Estimate an outbreak's delays, serial interval and fatality ratio, and whether it is over.

    A line list gives whichever of these its columns allow. Counts give the days since the last
    case and the chance of being over, and with `deaths` the fatality ratio.

    Args:
        source: A path, a URL, a polars or pandas frame, or a `Surveillance`.
        death_delay_days: For counts, the mean delay from a case's date to its death's. By default
            it is learned from the two curves.
        death_delay_sd: Its standard deviation in days; by default 0.6 of the mean.
        seed: The same seed gives the same result.
        options: Reading and generation interval keywords, named as the flags are.
    """
    death_delay = _death_delay(death_delay_days, death_delay_sd)
    seed = whole_number("seed", seed, least=0)
    data = load(source, options).raw
    if data.kind != "count" or data.signal.stock:
        raise InputError(
            f"{data.source} holds no counts of new cases in {data.signal.name!r}. Delays need a "
            "line list, or counts of cases and deaths."
        )
    if death_delay and not _has_counts_of_deaths(data):
        raise InputError(
            "--death-delay-days is for counts of cases and deaths, where --deaths names them. "
            "A line list with outcomes shows the delay itself."
        )
    found = estimate_delays(data, death_delay=death_delay, seed=seed)
    if not found.findings:
        need = "Delays need a line list with dates of onset, or counts of cases and deaths."
        raise InputError(" ".join([f"{data.source} gives no delay.", *map(str, found.notes), need]))
    return found


def _has_counts_of_deaths(data: Surveillance) -> bool:
    return "deaths" in data.companions and not (
        data.line_list and data.line_list.outcome is not None
    )


def _death_delay(mean: float | None, sd: float | None) -> tuple[float, float] | None:
    if mean is None:
        if sd is not None:
            raise InputError("--death-delay-sd needs the mean too. Pass --death-delay-days.")
        return None
    for name, days in (("mean", mean), ("sd", mean if sd is None else sd)):
        if not (isinstance(days, Real) and 0.1 <= days <= LONGEST_DEATH_DELAY_DAYS):
            raise InputError(
                f"The {name} of the delay to death is {days!r}. Give 0.1 to "
                f"{LONGEST_DEATH_DELAY_DAYS} days."
            )
    return mean, USUAL_DEATH_DELAY_SPREAD * mean if sd is None else sd
