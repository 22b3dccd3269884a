"""Planners choose the samples that the detector sees. Importing this package loads no numba."""

from dpa.planners.interface import Planner
from dpa.settings import CheapFeature, Settings


def planner_for(settings: Settings) -> Planner:
    from dpa.planners.priced import PricedPlanner

    return PricedPlanner(settings)


def cheap_feature_for(settings: Settings) -> CheapFeature:
    """The chosen feature, or else the planner's own: Chen et al.'s sections 5.2 and 5.3."""
    if settings.cheap_feature:
        return settings.cheap_feature
    if settings.planner == "priced":
        return "background"
    return "difference" if settings.find == ("motion",) else "mixture"
