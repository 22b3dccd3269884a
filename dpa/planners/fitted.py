"""The file of chain models that `dpa fit` writes."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from dpa.chain.model import ChainModel, Structure, first_problem
from dpa.errors import UsageError
from dpa.planners.choices import cheap_feature_for, structure_for
from dpa.settings import CheapFeature, Settings


class Fitted(BaseModel):
    """A model per class, and the cheap feature that they read."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    cheap_feature: CheapFeature
    models: dict[str, ChainModel]


class FittedFile(BaseModel):
    """What `dpa fit` writes. Planners look their models up by `structure_for`."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: Literal[1]
    sample_rate: float
    chains: dict[Structure, Fitted]


def load_fitted(path: str | Path, settings: Settings) -> dict[str, ChainModel]:
    """The planner's model for each class in `settings.find`, from a file that `dpa fit` wrote."""
    try:
        file = FittedFile.model_validate_json(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read the chain model {path}: {error.strerror}") from None
    except ValidationError as error:
        raise UsageError(f"{path} is not from dpa fit: {first_problem(error)}") from None
    fitted = file.chains.get(structure_for(settings))
    if fitted is None:
        raise UsageError(
            f"{path} has no model for the planner {settings.planner}: "
            f"run dpa fit with --planner {settings.planner}"
        )
    for key, theirs, ours in (
        ("sample_rate", file.sample_rate, settings.sample_rate),
        ("cheap_feature", fitted.cheap_feature, cheap_feature_for(settings)),
    ):
        if theirs != ours:
            raise UsageError(
                f"{path} was fitted with {key} = {theirs!r}, but this run uses {ours!r}: "
                "use the same settings, or fit again"
            )
    if missing := [name for name in settings.find if name not in fitted.models]:
        raise UsageError(
            f"{path} has no model for {', '.join(missing)}; it has {', '.join(fitted.models)}"
        )
    return {name: fitted.models[name] for name in settings.find}


def fitted_models(settings: Settings) -> list[str]:
    """The JSON of each class's model from `settings.chain`, or nothing if that is not set."""
    models = load_fitted(settings.chain, settings) if settings.chain else {}
    return [model.to_json() for model in models.values()]
