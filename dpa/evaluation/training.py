"""Chain models from labelled cases."""

from collections.abc import Sequence

import numpy as np

from dpa.chain.calibration import fit_labelled
from dpa.chain.model import ChainModel, Structure
from dpa.evaluation.cases import Case
from dpa.planners.choices import cheap_feature_for, structure_for
from dpa.planners.fitted import Fitted, FittedFile
from dpa.settings import Settings

_PAIR_EVERY = 20  # samples


def training_samples(count: int) -> np.ndarray:
    """Enough to learn the detector's error rates; in pairs, for figure 3b's dependence."""
    return np.flatnonzero(np.arange(count) % _PAIR_EVERY < 2)


def fit_cases(
    cases: Sequence[Case], settings: Settings, structure: Structure | None = None
) -> list[ChainModel]:
    """A model per class, of the planner's own structure unless another is given."""
    tracks = [case.track(cheap_feature_for(settings)) for case in cases]
    return [
        fit_labelled(
            tracks,
            [case.truth[row] for case in cases],
            [case.answers[row] for case in cases],
            structure or structure_for(settings),
            settings,
        )
        for row in range(len(cases[0].truth))
    ]


def fit_file(cases: Sequence[Case], planners: Sequence[Settings], plain_hmm: bool) -> FittedFile:
    """The models for each planner's settings. A plain HMM can stand in for the paper's two."""
    chains: dict[Structure, Fitted] = {}
    for structure, settings in {structure_for(own): own for own in planners}.items():
        ablated = plain_hmm and structure != "coupled"
        models = fit_cases(cases, settings, "independent" if ablated else structure)
        chains[structure] = Fitted(
            cheap_feature=cheap_feature_for(settings),
            models=dict(zip(settings.find, models, strict=True)),
        )
    return FittedFile(format=1, sample_rate=planners[0].sample_rate, chains=chains)
