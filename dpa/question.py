"""The question that a scan asks, and which settings each step's product depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING

from dpa.detectors.search_models import SearchModel
from dpa.detectors.spec import DetectorSpec
from dpa.detectors.stationary import NEVER_PARKED
from dpa.identity import digest
from dpa.planners.choices import cheap_feature_for
from dpa.settings import CameraSettings, Settings, parse_budget

if TYPE_CHECKING:
    from dpa.sheet import Replay

ON_EVERY_SAMPLE = ("difference", "mixture")  # cheap features that need an index of their own
CLOCK = ("timezone", "clock_offset_s", "date_order", "name_time", "metadata_clock")
_SURVEY = 3  # raised whenever an index comes to hold other things


class Step(IntEnum):
    """Running one again means running those after it too."""

    INDEX = 0
    ASK = 1
    CROP = 2
    RESOLVE = 3


@dataclass(frozen=True)
class Question:
    """What every task of a wave is given."""

    settings: Settings
    detector: DetectorSpec
    out: str
    fitted: Sequence[str] = ()  # models that stand in for each camera's own
    redo: bool = False
    scan_id: str = "here"
    wave: int = 0
    attempt_id: str = ""
    calls: int | None = None  # the new calls that a counted budget allows this wave
    shipped: tuple[str, ...] = ()  # the models' files, for workers with their own disks
    search_model: SearchModel | None = None
    replays: Mapping[str, "Replay"] = field(default_factory=dict)  # by URI, in place of video

    @property
    def wave_id(self) -> str:
        return f"{self.scan_id}-{self.wave:06}"

    @property
    def is_motion(self) -> bool:
        return self.detector.name == "motion"

    @property
    def is_change(self) -> bool:
        return self.detector.name == "change"

    @property
    def can_park(self) -> bool:
        return self.detector.name != "labels" and not set(self.settings.find) <= set(NEVER_PARKED)

    @property
    def dense_feature(self) -> str | None:
        feature = cheap_feature_for(self.settings)
        return feature if feature in ON_EVERY_SAMPLE and not self.is_change else None

    def sampling(self) -> dict[str, object]:
        """What decides the pictures that an index is made from."""
        if self.dense_feature:
            rate = self.settings.sample_rate
            return {"cheap_feature": self.dense_feature, "sample_rate": rate, "survey": _SURVEY}
        return {"min_event_s": self.settings.min_event_s, "survey": _SURVEY}

    def camera(self, name: str) -> CameraSettings:
        """Its settings, with the threshold of each class worked out."""
        own = {f: self.detector.threshold_for(self.settings, name, f) for f in self.settings.find}
        return self.settings.camera(name).model_copy(update={"threshold": own})

    def facts(self, camera_name: str, find: str) -> dict[str, tuple[Step, object]]:
        """Each setting that can change a class's results, with the first step that reads it."""
        settings, camera = self.settings, self.camera(camera_name)
        planning = {"planner", "sample_rate", "min_event_s", "stationary_s", "attention"}
        planning |= {"section_size", "allocation"} if settings.planner == "dpa" else set()
        planning |= {"min_change_s"} if self.is_change else set()
        asking = {
            "detector": (self.detector.fingerprint, self.detector.floor),
            "cheap_feature": cheap_feature_for(settings),
            "chain": self.fitted[settings.find.index(find)] if self.fitted else None,
            "threshold": camera.threshold_for(find),
            **{name: getattr(settings, name) for name in planning},
            **{
                name: getattr(camera, name)
                for name in ("include", "exclude", "min_size", "max_size")
            },
        }
        tracking: dict[str, tuple[Step, object]] = {
            "tracks": (Step.ASK, True),
            "lines": (Step.RESOLVE, camera.lines),
            "zones": (Step.RESOLVE, camera.zones),
        }
        model = self.search_model
        # Other detectors take whatever backgrounds an index has, as these only guide them.
        indexing = {*self.sampling(), *(["stationary_s"] if self.is_motion else [])}
        return {
            **{
                name: (Step.INDEX if name in indexing else Step.ASK, v)
                for name, v in asking.items()
            },
            "merge_gap_s": (Step.RESOLVE, settings.merge_gap_s),
            **{name: (Step.RESOLVE, getattr(camera, name)) for name in CLOCK},
            "path_pattern": (Step.RESOLVE, settings.path_pattern),
            **(tracking if settings.tracks else {}),  # so tracks stand for a question without
            **({"searchable": (Step.CROP, model.fingerprint)} if model else {}),  # likewise crops
        }

    def ask_key(self, camera: str, find: str) -> str:
        """Equal for questions whose plans are the same, the budget aside."""
        facts = self.facts(camera, find)
        return digest({name: value for name, (step, value) in facts.items() if step <= Step.ASK})

    def terms(self, camera: str, find: str) -> dict[str, str | None]:
        """What a result stores, so that a later question can name what differs."""
        facts = self.facts(camera, find)
        short = {name: digest(value)[:10] for name, (_, value) in sorted(facts.items())}
        return {**short, "sampling": digest(self.sampling())[:10], "budget": self.settings.budget}


def covers(spent: str | None, budget: str | None) -> bool:
    """Whether footage that was scanned under one budget has nothing to gain from another."""
    if spent is None or budget is None:
        return spent == budget
    pairs = zip(parse_budget(spent), parse_budget(budget), strict=True)
    return any(old and new and old >= new for old, new in pairs)


def unspent(budget: int, stored_looks: int, their_share: float) -> int:
    """What a budget has left. Footage with stored looks cannot use up the other footage's share."""
    return budget - min(stored_looks, round(budget * their_share))
