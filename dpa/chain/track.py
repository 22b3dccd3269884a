"""The samples that a chain runs over."""

from dataclasses import dataclass

import numpy as np

UNASKED = -1  # in a row of answers, beside the detector's 0 and 1


@dataclass(frozen=True)
class Track:
    """The samples of one video, or of one part of a long video."""

    cheap: np.ndarray  # float32 share of the picture that stands out; NaN where not surveyed
    cost: np.ndarray  # float32 frames to decode to reach the sample; 1 on a keyframe
    readable: np.ndarray  # bool; False where the footage is damaged or missing
    seed: int  # for every random choice, so that a retry asks the same questions
