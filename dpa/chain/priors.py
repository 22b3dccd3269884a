"""What is believed about a camera before its detector has answered."""

import numpy as np

from dpa.chain.contexts import Context
from dpa.chain.inference import Tables
from dpa.chain.model import ChainModel, Structure

_STATED_AT_HZ = 3.0

# Each belief is a rate and the number of chances that it is worth. The weights are small, so one
# find where the cheap feature saw nothing overturns the belief that it sees everything.
_SWITCH = {
    #                      0 to 1          1 to 0
    Context.UNREADABLE:   ((0.5, 1),       (0.5, 1)),
    Context.START:        ((0.1, 2),       (0.5, 1)),
    Context.START_QUIET:  ((0.005, 4),     (0.5, 1)),
    Context.START_ACTIVE: ((0.85, 2),      (0.5, 1)),
    Context.PLAIN:        ((0.004, 100),   (0.04, 20)),
    Context.QUIET:        ((0.0001, 200),  (0.08, 10)),
    Context.FAINT:        ((0.0005, 100),  (0.08, 10)),
    Context.BEFORE_RISE:  ((0.1, 4),       (0.05, 4)),
    Context.RISE:         ((0.85, 3),      (0.02, 4)),
    Context.AFTER_RISE:   ((0.15, 6),      (0.002, 50)),
    Context.ACTIVE:       ((0.08, 6),      (0.001, 100)),
    Context.BEFORE_FALL:  ((0.3, 2),       (0.1, 4)),
    Context.FALL:         ((0.02, 4),      (0.85, 3)),
    Context.AFTER_FALL:   ((0.001, 100),   (0.15, 10)),
}  # fmt: skip
_PER_SAMPLE = [
    Context.PLAIN,
    Context.QUIET,
    Context.FAINT,
    Context.AFTER_RISE,
    Context.ACTIVE,
    Context.AFTER_FALL,
]
_ACCURATE = (0.002, 0.99)  # P(answer 1) when absent, and when present
_DETECTOR_WEIGHT = 15.0
_EMISSION_WEIGHT = 4.0


def default_model(
    structure: Structure, sample_rate: float, edges: tuple[float, ...] = (), inverted: bool = False
) -> ChainModel:
    """A detector that rarely errs, and a cheap feature that rises when something is in view."""
    switch = _switch_beliefs(sample_rate)[..., 0]
    emission = np.empty(0)
    if edges and structure != "coupled":
        present = np.linspace(1, 3, len(edges) + 1)
        present /= present.sum()
        emission = np.tile([present[::-1], present], (len(edges) + 2, 1, 1))
    tables = Tables(switch, np.tile(_ACCURATE, (3, 1)), emission)
    return tables.model(structure=structure, edges=edges, inverted=inverted)


def prior_weights(model: ChainModel, sample_rate: float) -> Tables:
    """How many observations a model's probabilities are worth as the prior of the next fit.

    It grows with the answers behind the model, but stays small: a camera changes by the hour.
    """
    trust = 1 + min(model.answers_seen / 25, 2)
    return Tables(
        trust * _switch_beliefs(sample_rate)[..., 1],
        np.array(_DETECTOR_WEIGHT),
        np.array(trust * _EMISSION_WEIGHT),
    )


def _switch_beliefs(sample_rate: float) -> np.ndarray:
    beliefs = np.array([_SWITCH[context] for context in Context])
    step = _STATED_AT_HZ / sample_rate
    beliefs[_PER_SAMPLE, :, 0] = np.minimum(beliefs[_PER_SAMPLE, :, 0] * step, 0.5)
    beliefs[_PER_SAMPLE, :, 1] /= step
    return beliefs
