"""Planners choose the samples that the detector sees. Importing this package loads no numba."""

from typing import TYPE_CHECKING

from dpa.planners.interface import Planner
from dpa.settings import CheapFeature, Settings

if TYPE_CHECKING:
    from dpa.chain.model import Structure


def planner_for(settings: Settings) -> Planner:
    if settings.planner == "priced":
        from dpa.planners.priced import PricedPlanner

        return PricedPlanner(settings)
    from dpa.planners.baselines import RankingPlanner, UniformPlanner
    from dpa.planners.sections import DpaPlanner

    if settings.planner == "dpa":
        return DpaPlanner(settings)
    if settings.planner in ("uniform", "dense"):
        return UniformPlanner(settings)
    return RankingPlanner(settings)


def structure_for(settings: Settings) -> "Structure":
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
