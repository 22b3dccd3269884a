"""The chain and the cheap feature that go with each planner."""

from dpa.chain.model import Structure
from dpa.settings import CheapFeature, Settings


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
