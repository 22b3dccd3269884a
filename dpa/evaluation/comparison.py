"""Several planners at several budgets."""

from collections.abc import Sequence
from typing import get_args

from dpa.errors import UsageError
from dpa.settings import PlannerName, Settings, parse_budget

PLANNERS: tuple[str, ...] = get_args(PlannerName)
BUDGETS = ("2.5%", "5%", "10%", "15%", "20%", "25%")
NO_BUDGET = "none"


def with_planners(settings: Settings, planners: Sequence[str]) -> list[Settings]:
    """`settings` for each planner named, or for all of them."""
    if unknown := [name for name in planners if name not in PLANNERS]:
        raise UsageError(f"there is no planner {unknown[0]!r}; choose from {', '.join(PLANNERS)}")
    names = dict.fromkeys(planners or PLANNERS)
    return [settings.model_copy(update={"planner": name}) for name in names]


def plan_trials(
    settings: Settings, planners: Sequence[str], budgets: Sequence[str]
) -> list[Settings]:
    """The settings of each trial. `dense`, the ceiling, runs once, on every sample."""
    caps = [None if text == NO_BUDGET else text for text in dict.fromkeys(budgets or BUDGETS)]
    for text in caps:
        try:
            if text is not None:
                parse_budget(text)
        except ValueError as error:
            raise UsageError(f"--budget {text}: {error}, or {NO_BUDGET}") from None
    return [
        own.model_copy(update={"budget": cap})
        for own in with_planners(settings, planners)
        for cap in (["100%"] if own.planner == "dense" else caps)
    ]
