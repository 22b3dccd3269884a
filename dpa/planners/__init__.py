"""Planners choose the samples that the detector sees. Importing this package loads no numba."""

from dpa.planners.interface import Planner
from dpa.settings import Settings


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
