"""`epitide.hub.ensemble`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, Unpack, get_args

import numpy as np
import polars as pl

from epitide import __version__
from epitide.api.inputs import InputKeywords, Source, as_list, whole_number
from epitide.core.arrays import Floats
from epitide.core.errors import InputError
from epitide.core.keywords import Texts, When
from epitide.core.model import ForecastModel
from epitide.core.surveillance import Note
from epitide.core.threads import one_thread
from epitide.core.wording import counted, listed
from epitide.hub.config.reading import read_hub
from epitide.hub.config.rounds import Round, all_rounds
from epitide.hub.data.snapshots import as_reported_in, excluded_codes
from epitide.hub.data.target_data import SeriesData, hub_series, task_choices
from epitide.hub.data.truth import read_truth
from epitide.hub.ensembles.combination import combined_rows
from epitide.hub.ensembles.members import Members, stated_weights
from epitide.hub.ensembles.panels import Method
from epitide.hub.ensembles.weights import trained_weights
from epitide.hub.rows.given import rows_wanted
from epitide.hub.verbs.delivery import Delivery, Description, Format, Submission
from epitide.hub.verbs.options import check_options, own_models

TRAINING_ROUNDS = 12


@one_thread()
def ensemble(
    hub: str | Path,
    model_id: str,
    *,
    reference_date: When | None = None,
    member: Texts = (),
    without: Texts = (),
    model: str | ForecastModel | Sequence[str | ForecastModel] = (),
    method: Method = "median",
    weights: Literal["equal", "trained"] | Texts | Mapping[str, float] = "equal",
    training_rounds: int | None = None,
    truth: Source | Sequence[Source] = (),
    target: Texts = (),
    exclude: Texts = (),
    round_counts: bool = False,
    output: str | Path | None = None,
    format: Format | None = None,
    overwrite: bool = False,
    plots: str | Path | None = None,
    allow_far: bool = False,
    seed: int = 0,
    **options: Unpack[InputKeywords],
) -> Submission:
    """Combine a hub's models for one round, check the rows, and write them as a submission.

    Args:
        hub: The folder of a local copy of the hub.
        model_id: The ensemble's TEAM-MODEL.
        reference_date: The round; by default the newest that a member has a file for.
        member: The model ids to combine. By default, all but the hub's own and other ensembles
            of its models.
        without: Model ids to leave out.
        model: epitide's models to run and add as members, named epitide:MODEL.
        method: The median or mean of each quantile, or the mixture of the distributions.
        weights: Equal, trained on earlier rounds, or a weight for each member.
        training_rounds: How many earlier rounds to train on; by default 12.
        truth: The target data to train and forecast from; by default those in the hub.
        target: The series to combine, with their peaks and trends; by default all.
        exclude: Locations to leave out, by code or name.
        round_counts: Round counts to whole numbers even where the hub's rules take decimals.
        output: A folder or a file to write instead of the hub's own folder.
        format: By default CSV, unless the hub takes only Parquet.
        overwrite: Replace this model's earlier submission to the round.
        plots: Also draw every location's forecast on this one HTML page.
        allow_far: Write the file even if its values are far from the data.
        seed: The same seed gives the same file.
        options: Reading, signal, generation interval and repair keywords, named as the flags are.
    """
    delivery = Delivery(model_id, output, format, overwrite, plots, allow_far)
    config, seed, ours = read_hub(hub), whole_number("seed", seed, least=0), own_models(model)
    check_options(options, has_models=bool(ours))
    if method not in get_args(Method):
        raise InputError(f"There is no method {method!r}. Choose from: {listed(get_args(Method))}.")
    is_trained = as_list(weights) == ["trained"]
    if training_rounds is not None and not is_trained:
        raise InputError("--training-rounds has no effect without --weights trained.")
    back = whole_number(
        "training rounds", TRAINING_ROUNDS if training_rounds is None else training_rounds
    )
    excluded = excluded_codes(config, as_list(exclude))
    wanted = hub_series(config, target) if target else None
    rounds = all_rounds(config, task_choices(options))
    members = Members.of(config, model_id, as_list(member), as_list(without))
    round_ = members.round_of(rounds, reference_date)
    delivery.check_free(round_, [*members.files_of(round_), *as_list(truth), *options.values()])
    series = None
    if ours or is_trained or as_list(truth):
        series = read_truth(config, hub_series(config), as_list(truth), options).series
        members = members.with_models(ours, series, seed)

    notes: list[Note] = []
    given = members.rows_of(round_, notes, strict=True)
    given = {name: rows_wanted(rows, round_, wanted, excluded) for name, rows in given.items()}
    names, by_target = list(given), {}
    usual = np.ones(len(names)) if is_trained else stated_weights(weights, names)
    if is_trained:
        earlier = [
            replace(r, replay=True) for r in rounds if r.reference_day < round_.reference_day
        ]
        by_target = _trained(
            round_, members.record(earlier, names, back), names, series or {}, method, notes
        )
    by_target = {one.name: by_target.get(one.name, usual) for one in round_.rules.targets}
    rows, used = combined_rows(round_, given, method, by_target, round_counts, seed, notes)
    notes.append(
        Note(
            "inferred",
            f"Round {round_.name} has {counted(len(names), 'member')}: {listed(names, 100)}.",
        )
    )
    known, unchecked = as_reported_in(round_, series)
    description = Description(
        model_name=f"{method} ensemble",
        model_version=__version__,
        data_inputs="Forecasts submitted to the hub",
        methods=f"The {method} of hub models' forecasts, made with epitide {__version__}.",
        ensemble_of_models=True,
        ensemble_of_hub_models=True,
    )
    return replace(
        delivery.write(round_, rows, known, notes + unchecked, description), weights=used
    )


def _trained(
    round_: Round,
    record: Sequence[tuple[Round, Mapping[str, pl.DataFrame]]],
    names: list[str],
    series: SeriesData,
    method: Method,
    notes: list[Note],
) -> dict[str, Floats]:
    found, said = trained_weights(round_, record, names, series, method) if record else ({}, [])
    if found:
        text = f"{counted(len(record), 'round')}, from {record[0][0].name} to {record[-1][0].name}"
        said.append(
            Note("inferred", f"The weights of {listed(sorted(found))} are trained on {text}.")
        )
    else:
        said.append(
            Note("warning", "No earlier forecast has an outcome yet, so the weights are equal.")
        )
    notes += said
    return found
