"""The chain and the cheap feature that go with each planner."""

from collections.abc import Sequence

from dpa.chain.model import ChainModel, Structure
from dpa.settings import CheapFeature, Settings

_SHORT_FOOTAGE_S = 180.0


def is_short_footage(models: Sequence[ChainModel], settings: Settings) -> bool:
    """Whether a camera has too little to show that its cheap feature is to be trusted."""
    return models[0].samples_seen < _SHORT_FOOTAGE_S * settings.sample_rate


def structure_for(settings: Settings) -> Structure:
    """The graphical model that the planner works with."""
    if settings.planner == "priced":
        return "coupled"
    return "dense" if settings.planner == "dense" else "autoregressive"


def cheap_feature_for(settings: Settings) -> CheapFeature:
    """The chosen feature, or else the planner's own: Chen et al.'s sections 5.2 and 5.3."""
    if settings.cheap_feature:
        return settings.cheap_feature
    if settings.planner == "priced":
        return "background"
    return "difference" if settings.find == ("motion",) else "mixture"
