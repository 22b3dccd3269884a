"""The one validated, frozen settings object, from TOML and flags."""

import difflib
import os
import re
import tomllib
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
)

from dpa.errors import UsageError

_CLOCK_GROUPS = ("year", "month", "day", "hour", "minute", "second", "offset")
_PATTERN_GROUPS = ("camera", "site", *_CLOCK_GROUPS, "epoch")
_SHAPES = {
    "lines": "expected a table of lines, each with two [x, y] fractions of the picture, "
    "like door = [[0.5, 0], [0.5, 1]]",
    "zones": "expected a table of zones, each with three or more [x, y] fractions of the picture, "
    "like till = [[0, 0], [1, 0], [0.5, 1]]",
}


class Budget(NamedTuple):
    """A cap on detector calls: a share of the samples, or a count."""

    share: float | None
    calls: int | None


def parse_budget(text: str) -> Budget:
    if re.fullmatch(r"\d+", text) and int(text) > 0:
        return Budget(None, int(text))
    if re.fullmatch(r"\d*\.?\d+ ?%", text) and 0 < float(text[:-1]) <= 100:
        return Budget(float(text[:-1]) / 100, None)
    raise ValueError("expected a share of samples up to 100%, like 5%, or a count, like 20000")


def _budget_text(value: object) -> str:
    parse_budget(str(value))
    return str(value)


def _classes(value: Any) -> Any:
    classes = tuple(sorted(set(_labels(value)) - {""}))
    if not classes:
        raise ValueError("name at least one thing to find")
    return classes


def _labels(value: Any) -> Any:
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise ValueError('expected the names of classes, like ["person", "car"]')
    return tuple(name.strip().lower() for name in names)


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = {zone.lower(): zone for zone in available_timezones()}
        nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.8)
        # Etc/GMT+2 is two hours behind UTC, so it is no safe guess for GMT+2.
        is_helpful = nearest and not re.search(r"\d", name)
        hint = f"; did you mean {known[nearest[0]]}?" if is_helpful else ""
        raise ValueError(f"expected a time zone such as UTC or Europe/Paris{hint}") from None


def _zone(name: str) -> str:
    return parse_zone(name).key


def _pattern(text: str) -> str:
    try:
        groups = set(re.compile(text).groupindex)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error})") from None
    if not groups or not groups <= set(_PATTERN_GROUPS):
        raise ValueError(
            "expected a regular expression with groups like (?P<camera>[^/]+), named "
            + ", ".join(_PATTERN_GROUPS)
        )
    if groups & set(_CLOCK_GROUPS) and (missing := set(_CLOCK_GROUPS[:4]) - groups):
        raise ValueError(f"a time also needs a group for {', '.join(sorted(missing))}")
    return text


def _location(text: str) -> str:
    if re.search(r"[\0-\x1f]", text):  # TOML reads "C:\new" as holding a line break
        raise ValueError("it holds a control character; put Windows paths in 'single quotes'")
    return text


def _has_area(corners: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    x0, y0 = corners[0]
    rays = [(x - x0, y - y0) for x, y in corners]
    far_x, far_y = max(rays, key=lambda ray: abs(ray[0]) + abs(ray[1]))
    if all(abs(x * far_y - y * far_x) < 1e-12 for x, y in rays):
        raise ValueError("its corners lie on one line")
    return corners


def _has_length(ends: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if ends[0] == ends[1]:
        raise ValueError("its ends are one point")
    return ends


def _threshold(value: object) -> float | dict[str, float]:
    def score(number: object) -> float:
        if isinstance(number, bool) or not isinstance(number, Real) or not 0 <= float(number) <= 1:
            raise ValueError(
                "expected a score from 0 to 1, or one for each class, like {car = 0.7}"
            )
        return float(number)

    if isinstance(value, dict):
        return {str(name).strip().lower(): score(number) for name, number in value.items()}
    return score(value)


def _number(**limits: Any) -> Any:
    """Strict, so that `true` is not read as 1."""
    return Field(strict=True, allow_inf_nan=False, **limits)


Fraction = Annotated[float, _number(ge=0, le=1)]
Seconds = Annotated[float, _number(ge=0)]
Count = Annotated[int, Field(strict=True, ge=1)]
Polygon = Annotated[
    tuple[tuple[Fraction, Fraction], ...], Field(min_length=3), AfterValidator(_has_area)
]
Line = Annotated[
    tuple[tuple[Fraction, Fraction], ...],
    Field(min_length=2, max_length=2),
    AfterValidator(_has_length),
]
Threshold = Annotated[float | dict[str, float], PlainValidator(_threshold)]
Location = Annotated[str, AfterValidator(_location)]
Zone = Annotated[str, AfterValidator(_zone)]
PlannerName = Literal["priced", "dpa", "uniform", "most-relevant", "most-uncertain", "dense"]
CheapFeature = Literal["background", "difference", "mixture", "none"]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class S3Settings(_Table):
    """Credentials are not settings: they come from boto3's usual chain."""

    endpoint_url: str | None = None
    region: str | None = None
    requester_pays: bool = False


class CameraSettings(_Table):
    """What may differ by camera. At the top level these are the defaults for every camera."""

    timezone: Zone = "UTC"
    clock_offset_s: Annotated[float, _number(ge=-1e9, le=1e9)] = 0.0
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    name_time: Literal["start", "end"] | None = None
    metadata_clock: Literal["utc", "local"] | None = None
    include: tuple[Polygon, ...] = ()
    exclude: tuple[Polygon, ...] = ()
    min_size: Fraction = 0.0
    max_size: Fraction = 1.0
    threshold: Threshold | None = None
    lines: dict[str, Line] = Field(default_factory=dict)
    zones: dict[str, Polygon] = Field(default_factory=dict)

    def threshold_for(self, find: str) -> float | None:
        return self.threshold.get(find) if isinstance(self.threshold, dict) else self.threshold


class Settings(CameraSettings):
    """Every setting; docs/settings.md describes each."""

    find: Annotated[tuple[str, ...], BeforeValidator(_classes)] = ("motion",)
    budget: Annotated[str, BeforeValidator(_budget_text)] | None = None
    planner: PlannerName = "priced"
    detector: Location | None = None
    model: Location | None = None
    labels: Annotated[tuple[str, ...], BeforeValidator(_labels)] = ()
    tracks: bool = False
    searchable: bool = False
    search_model: Location | None = None
    chain: Location | None = None
    cheap_feature: CheapFeature | None = None
    section_size: Annotated[int, Field(strict=True, ge=2, le=200)] = 20
    allocation: Literal["incremental", "batch"] = "incremental"
    sample_rate: Annotated[float, _number(ge=0.1, le=60)] = 3.0
    min_event_s: Annotated[float, _number(ge=0.1, le=600)] = 2.0
    min_change_s: Annotated[float, _number(ge=10, le=86400)] = 60.0
    merge_gap_s: Seconds = 1.0
    clip_padding_s: Seconds = 2.0
    stationary_s: Annotated[float, _number(ge=10)] = 300.0
    attention: bool = True
    path_pattern: Annotated[str, AfterValidator(_pattern)] | None = None
    cameras: dict[str, CameraSettings] = Field(default_factory=dict)
    engine: Literal["auto", "spark", "local"] = "auto"
    workers: Count | None = None
    wave_videos: Count = 5000
    wave_gb: Annotated[float, _number(gt=0)] = 200.0
    part_s: Annotated[float, _number(ge=10, le=3600)] = 1200.0
    stall_timeout_s: Annotated[float, _number(ge=1)] = 120.0
    silent_after_h: Annotated[float, _number(gt=0)] = 24.0
    s3: S3Settings = Field(default_factory=S3Settings)

    @property
    def cap(self) -> Budget | None:
        return parse_budget(self.budget) if self.budget else None

    def camera(self, name: str) -> CameraSettings:
        """The named camera's table over the top-level defaults."""
        values = {key: getattr(self, key) for key in CameraSettings.model_fields}
        if own := self.cameras.get(name):
            values |= {key: getattr(own, key) for key in own.model_fields_set}
            if isinstance(own.threshold, dict):  # the other classes keep the top level's
                shared = {find: self.threshold_for(find) for find in self.find}
                values["threshold"] = {
                    n: s for n, s in shared.items() if s is not None
                } | own.threshold
        return CameraSettings.model_construct(**values)


def load_settings(config: str | os.PathLike[str] | None = None, **flags: Any) -> Settings:
    """Settings from a TOML file, overridden by the flags that are not None."""
    values: dict[str, Any] = {}
    if config is not None:
        try:
            values = tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise UsageError(f"{config} is not UTF-8 text: save it as UTF-8") from None
        except OSError as error:
            raise UsageError(f"cannot read the settings file {config}: {error.strerror}") from None
        except tomllib.TOMLDecodeError as error:
            hint = (
                "; put Windows paths in 'single quotes'" if re.search(r"\\|hex", str(error)) else ""
            )
            raise UsageError(f"{config} is not valid TOML: {error}{hint}") from None
    for key, value in flags.items():
        if value is not None:
            values[key] = os.fspath(value) if isinstance(value, os.PathLike) else value
    try:
        settings = Settings(**values)
    except ValidationError as error:
        raise UsageError(_describe(error.errors()[0])) from None
    for name in ("", *settings.cameras):
        if settings.camera(name).min_size > settings.camera(name).max_size:
            where = f"cameras.{name}." if name else ""
            raise UsageError(f"setting {where}min_size is above max_size, so nothing could count")
    return settings


def _describe(problem: Any) -> str:
    path = problem["loc"]
    key = ".".join(map(str, path))
    if problem["type"] == "extra_forbidden":
        if len(path) > 1 and path[-1] in Settings.model_fields:
            return f"setting {key} is for the whole scan: put it above the first [table]"
        table: type[BaseModel] = Settings
        if len(path) > 1:
            table = S3Settings if path[0] == "s3" else CameraSettings
        nearest = difflib.get_close_matches(path[-1].lower(), table.model_fields, n=1)
        return f"unknown setting {key}" + (f"; did you mean {nearest[0]}?" if nearest else "")
    reason = problem["msg"].removeprefix("Value error, ")
    own = path[2:] if path[0] == "cameras" else path
    if problem["type"] != "value_error" and own[:1] and own[0] in _SHAPES:
        reason = _SHAPES[own[0]]
    elif problem["type"] != "value_error" and any(isinstance(step, int) for step in path):
        reason = (
            "expected a list of polygons, each with three or more [x, y] fractions of the picture, "
            "like [[[0, 0], [1, 0], [0.5, 1]]]"
        )
    elif problem["type"] in ("model_type", "dict_type"):
        reason = f"expected a table, like [{'s3' if path[0] == 's3' else 'cameras.gate'}]"
    return f"setting {key} = {problem['input']!r}: {reason[0].lower()}{reason[1:]}"
