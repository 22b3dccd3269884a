"""The parameters of one camera's chain for one class, and their JSON form."""

import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from dpa.chain.contexts import Context
from dpa.errors import UsageError
from dpa.settings import Settings

# coupled         the switching rates depend on consecutive cheap features (the default)
# autoregressive  Chen et al.'s figure 3a: a cheap feature depends on the state and the last one
# dense           figure 3b: so does the detector's answer
# independent     a plain hidden Markov model
Structure = Literal["coupled", "autoregressive", "dense", "independent"]
Probability = Annotated[float, Field(gt=0, lt=1)]
Pair = tuple[Probability, Probability]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class ChainModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    structure: Structure
    # [context] -> (rate of 0 to 1, rate of 1 to 0)
    switch: tuple[Pair, ...]
    # [the previous sample's answer + 1] -> P(answer 1 | state 0), P(answer 1 | state 1)
    detector: tuple[Pair, Pair, Pair]
    # A cheap feature's level is the number of edges below it. Without edges it is ignored.
    edges: tuple[Finite, ...] = ()
    inverted: bool = False  # coupled only: a low feature means presence
    # Not coupled: [the previous level + 1][state] -> P(level)
    emission: tuple[tuple[tuple[Probability, ...], tuple[Probability, ...]], ...] = ()
    # The sum of the two plain rates, measured over the length of the shortest event.
    turnover: Probability | None = None
    # What the model rests on.
    samples_seen: Annotated[int, Field(ge=0)] = 0
    answers_seen: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if len(self.switch) != len(Context):
            raise ValueError(f"switch has {len(self.switch)} rows, not {len(Context)}")
        if list(self.edges) != sorted(self.edges):
            raise ValueError(f"edges {self.edges} are not in ascending order")
        if self.structure == "coupled" and len(self.edges) > 1:
            raise ValueError(f"a coupled model has at most one edge, not {len(self.edges)}")
        levels = len(self.edges) + 1
        rows = levels + 1 if self.edges and self.structure != "coupled" else 0
        widths = {len(row) for pair in self.emission for row in pair}
        if len(self.emission) != rows or widths - {levels}:
            raise ValueError(f"emission must have the shape ({rows}, 2, {levels})")
        return self

    def to_json(self) -> str:
        return self.model_dump_json()

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise UsageError(f"not a chain model: {first_problem(error)}") from None


def event_samples(settings: Settings) -> int:
    """The fewest samples that an event of `min_event_s` can cover."""
    return max(1, math.floor(settings.min_event_s * settings.sample_rate + 1e-9))


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    return (f"{where}: " if where else "") + problem["msg"].removeprefix("Value error, ")
