"""From a verb's source and keywords to checked data."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, TypeVar

from epitide.api.signals import with_signals
from epitide.core.errors import InputError
from epitide.core.estimate import Estimate
from epitide.core.forecast import Forecast
from epitide.core.generation_options import GenerationKeywords, GenerationOptions, IntervalOptions
from epitide.core.read_options import ReadKeywords, ReadOptions
from epitide.core.repair_options import RepairKeywords, RepairOptions
from epitide.core.surveillance import Surveillance
from epitide.core.threads import one_thread
from epitide.ingest import read_surveillance
from epitide.ingest.generation import with_generation
from epitide.repair import repair

Source = Any
"""A path, a URL, a polars or pandas frame, or a `Surveillance`."""

Group = TypeVar("Group", bound=ReadOptions | IntervalOptions | RepairOptions)
GROUPS: tuple[Any, ...] = (ReadOptions, GenerationOptions, RepairOptions)


class InputKeywords(ReadKeywords, GenerationKeywords, RepairKeywords, total=False):
    """The keywords that every verb shares."""

    signal: Source


@dataclass(frozen=True)
class Inputs:
    """Data as reported, and how the user wants each snapshot of them repaired."""

    raw: Surveillance
    repair_options: RepairOptions

    @one_thread()
    def repaired(self) -> Surveillance:
        return repair(self.raw, self.repair_options)


def load(source: Source, options: Mapping[str, Any]) -> Inputs:
    """Read `source` under the shared keywords: those of reading, generation and repair."""
    check_keywords(options.keys() - {"signal"}, *GROUPS)
    reading = option_group(ReadOptions, options)
    if not isinstance(source, Surveillance):
        data = read_surveillance(source, reading)
    elif replace(reading, as_of=None) != ReadOptions():
        raise InputError("These data are already read. Pass reading options to epitide.read.")
    else:
        data = source if reading.as_of is None else source.as_of(reading.as_of)
    generation = option_group(GenerationOptions, options)
    data = with_generation(data, generation)
    if generation.generation_from_list:
        # Imported here because it is slow to load, and most runs do without it.
        from epitide.api.list_intervals import with_list_intervals

        data = with_list_intervals(data)
    data = with_signals(data, options.get("signal"), source, reading)
    return Inputs(data, option_group(RepairOptions, options))


def check_keywords(options: Iterable[str], *groups: Any) -> None:
    known = [field.name for group in groups for field in fields(group)]
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f"There is no option {unknown[0]!r}. Choose from: {', '.join(known)}.")


def option_group(group: type[Group], options: Mapping[str, Any]) -> Group:
    """One group's keywords, with Python values spelled as the command line would give them."""
    given: dict[str, Any] = {}
    for field in fields(group):
        if (value := options.get(field.name)) is None:
            continue
        if isinstance(value, Mapping) and field.default == ():
            value = tuple(f"{column}={wanted}" for column, wanted in value.items())
        elif field.default == ():
            value = tuple(map(str, as_list(value)))
        elif field.type == str | None:
            value = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
        given[field.name] = value
    return group(**given)


def require_a_location(result: Estimate | Forecast, what: str) -> None:
    """Some locations may fail, but a result with none left is bad input."""
    if len(result.failures) == len(result.data.locations):
        location, reason = next(iter(result.failures.items()))
        raise InputError(
            f"{result.model} has {what} for no location in {result.data.source}. "
            f"For {location}: {reason}"
        )


def as_list(given: Any) -> list[Any]:
    """An argument that may be nothing, one item or several."""
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def whole_number(name: str, value: Any, least: int = 1, most: int = 2**31 - 1) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"The {name} is {value!r}. Give a whole number from {least} to {most:,}.")
    return int(value)
