"""`epitide.fit`, and saved fits as the source of other verbs."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from epitide.api.inputs import GROUPS, InputKeywords, Source, load, whole_number
from epitide.core.errors import InputError
from epitide.core.fit import Fit, FitModel
from epitide.core.fit_file import SUFFIX, checked_fit_path, read_fit, write_fit
from epitide.core.threads import one_thread
from epitide.registry import MODELS, model_for

DEFAULT_MODEL = "epinode"


@one_thread()
def fit(
    source: Source,
    *,
    model: str | FitModel = DEFAULT_MODEL,
    output: str | PathLike[str] | None = None,
    seed: int = 0,
    **options: Unpack[InputKeywords],
) -> Fit:
    """Fit a model once. `forecast`, `rates` and `scenario` take the fit, or its file, as source.

    Args:
        source: A path, a URL, a polars or pandas frame, or a `Surveillance`.
        model: The name of a model whose fits can be saved, or one with settings of your own.
        output: A `.safetensors` file to save the fit in. It includes the fitted series.
        seed: The same seed gives the same result.
        options: Reading, generation interval and repair keywords, named as the flags are.
    """
    chosen = _fit_model(model)
    path = None if output is None else checked_fit_path(output)
    seed = whole_number("seed", seed, least=0)
    fitted = chosen.fit(load(source, options).repaired(), seed=seed)
    if path is not None:
        write_fit(fitted, path)
    return fitted


def _fit_model(model: Any) -> FitModel:
    chosen = MODELS[model].build() if isinstance(model, str) and model in MODELS else model
    if isinstance(chosen, FitModel):
        return chosen
    with_rates = [name for name, entry in MODELS.items() if "rates" in entry.verbs]
    able = [name for name in with_rates if isinstance(model_for("rates", name), FitModel)]
    name = getattr(model, "name", model)
    raise InputError(f"The model {name!r} has no saved fits. Choose from: {', '.join(able)}.")


def existing_fit(source: Source, options: Mapping[str, Any], **given: bool) -> Fit | None:
    """The fit that `source` is or names, if any. Options that would change it are refused.

    Args:
        given: For each of the verb's own fitting options, whether the user set it.
    """
    is_file = isinstance(source, str | PathLike) and Path(source).suffix.lower() == SUFFIX
    if not (is_file or isinstance(source, Fit)):
        return None
    defaults = {name: value for group in GROUPS for name, value in vars(group()).items()}
    for name, value in options.items():
        given[name] = not any(
            type(value) is type(unset) and value == unset
            for unset in (None, (), defaults.get(name))
        )
    if unusable := [name for name, is_set in given.items() if is_set]:
        raise InputError(f"{unusable[0]} cannot change a finished fit. Give it when you fit.")
    if isinstance(source, Fit):
        return source
    stored = read_fit(source)
    return _fit_model(stored.model).restore(stored)
