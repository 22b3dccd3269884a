"""The index of a part, its scene, and lists of views, as NumPy archives.

No pickles: readers must run no code.
"""

import io
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from zipfile import BadZipFile

import cv2
import numpy as np
from pydantic import BaseModel

from dpa.detectors.interface import Area
from dpa.errors import StorageError
from dpa.scene.appearance import Appearance
from dpa.scene.blobs import Blob
from dpa.scene.health import Outage
from dpa.scene.scene import Scene
from dpa.scene.view import View
from dpa.video.index import PACKET, Header, PacketIndex

# What it loses is well under the least tolerance.
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


class Facts(BaseModel):
    header: Header
    losses: list[str]  # footage that should be there and is not, in words
    outages: list[Outage]
    # For each surveyed packet what stands out, before any region or threshold; None if unknown.
    activity: dict[int, list[Blob] | None]
    specks: dict[int, list[Area]] = {}  # likewise, what is too small for that
    picture_size: tuple[int, int]  # the height and width at which that was seen
    scene: str  # the name of its file
    scene_id: str  # which is also the identity of its motion detector
    seed: int
    content_sample: str
    costs: dict[str, float]


@dataclass(frozen=True)
class Index:
    facts: Facts
    packets: PacketIndex

    def to_bytes(self) -> bytes:
        arrays = {name: self.packets.packets[name] for name in PACKET.names or ()}
        arrays["position"] = np.diff(arrays["position"], prepend=0)  # steps compress better
        return _packed(
            arrays | {"facts": np.frombuffer(self.facts.model_dump_json().encode(), "u1")}
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Index":
        with _unpacked(data) as arrays:
            facts = Facts.model_validate_json(arrays["facts"].tobytes())
            packets = np.empty(len(arrays["size"]), PACKET)
            for name in PACKET.names or ():
                packets[name] = arrays[name]
            packets["position"] = packets["position"].cumsum()
            return cls(facts, PacketIndex(facts.header, packets))


def scene_to_bytes(scene: Scene) -> bytes:
    return views_to_bytes(scene.views, sightings=scene.sightings, pulse=scene.pulse)


def scene_from_bytes(data: bytes) -> Scene:
    with _unpacked(data) as arrays:
        return Scene(_views(arrays), arrays["sightings"], arrays["pulse"])


def views_to_bytes(views: Sequence[View], **arrays: np.ndarray) -> bytes:
    arrays["views"] = np.array([(v.threshold, v.noise, *v.span_s) for v in views])
    for number, view in enumerate(views):
        picture = cv2.cvtColor(view.background.picture, cv2.COLOR_RGB2BGR)
        levels = np.concatenate(np.broadcast_arrays(view.tolerance, view.unproven))
        grids = *levels.round().clip(0, 255), view.stirring, view.visited
        arrays[f"background{number}"] = cv2.imencode(".jpg", picture, _JPEG)[1]
        arrays[f"grids{number}"] = np.array(grids, np.uint8)
        arrays[f"stays{number}"] = np.array(view.stays)
    return _packed(arrays)


def views_from_bytes(data: bytes) -> list[View]:
    with _unpacked(data) as arrays:
        return _views(arrays)


def _views(arrays: dict[str, np.ndarray]) -> list[View]:
    views = []
    for number, (threshold, noise, *span_s) in enumerate(arrays["views"].tolist()):
        picture = np.asarray(cv2.imdecode(arrays[f"background{number}"], cv2.IMREAD_COLOR))
        grids, stays = arrays[f"grids{number}"], arrays[f"stays{number}"].tolist()
        tolerance, unproven = np.split(grids[:-2].astype(np.float32), 2)
        views.append(
            View(
                Appearance(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)),
                tolerance=tolerance,
                unproven=unproven,
                stirring=grids[-2] > 0,
                visited=grids[-1] > 0,
                threshold=threshold,
                noise=noise,
                span_s=tuple(span_s),
                stays=list(map(tuple, stays)),
            )
        )
    return views


def _packed(arrays: dict[str, np.ndarray]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


@contextmanager
def _unpacked(data: bytes) -> Iterator[dict[str, np.ndarray]]:
    try:
        yield dict(np.load(io.BytesIO(data), allow_pickle=False))
    except (BadZipFile, EOFError, KeyError, ValueError, zlib.error):
        raise StorageError("its stored index is damaged: scan it with --redo") from None
