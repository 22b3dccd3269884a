"""The index of a part and its scene, as NumPy archives. No pickles: readers must run no code."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from zipfile import BadZipFile

import cv2
import numpy as np
from pydantic import BaseModel

from dpa.errors import StorageError
from dpa.scene.background import Background
from dpa.scene.blobs import Blob
from dpa.scene.scene import Epoch, Scene
from dpa.video.index import PACKET, Header, PacketIndex

# Snapshots are most of what OUT holds. At 95 it would come to 1.8% of typical footage, not 1.4%.
_BACKGROUND_QUALITY, _SNAPSHOT_QUALITY = 95, 90


class Facts(BaseModel):
    header: Header
    losses: list[str]  # footage that should be there and is not, in words
    # For each surveyed packet what stands out, before any region or threshold; None if unknown.
    activity: dict[int, list[Blob] | None]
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
    backdrop: np.ndarray | None  # a short video's background, in small

    def to_bytes(self) -> bytes:
        arrays = {name: self.packets.packets[name] for name in PACKET.names or ()}
        arrays["position"] = np.diff(arrays["position"], prepend=0)  # steps compress better
        if self.backdrop is not None:
            arrays["backdrop"] = self.backdrop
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
            return cls(facts, PacketIndex(facts.header, packets), arrays.get("backdrop"))


def scene_to_bytes(scene: Scene) -> bytes:
    def jpeg(planes: np.ndarray, quality: int) -> np.ndarray:
        stacked = planes.reshape(-1, planes.shape[-1])
        return cv2.imencode(".jpg", stacked, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]

    epochs = [(e.start_s, e.end_s, e.background.noise, len(e.snapshots)) for e in scene.epochs]
    arrays = {"scenery": scene.scenery, "epochs": np.array(epochs)}
    for number, epoch in enumerate(scene.epochs):
        arrays[f"watched{number}"] = epoch.watched
        arrays[f"planes{number}"] = jpeg(epoch.background.planes, _BACKGROUND_QUALITY)
        arrays[f"tolerance{number}"] = jpeg(epoch.background.tolerance, _BACKGROUND_QUALITY)
        for count, snapshot in enumerate(epoch.snapshots):
            arrays[f"snapshot{number}-{count}"] = jpeg(snapshot, _SNAPSHOT_QUALITY)
    return _packed(arrays)


def scene_from_bytes(data: bytes) -> Scene:
    def planes(name: str) -> np.ndarray:
        stacked = np.asarray(cv2.imdecode(arrays[name], cv2.IMREAD_GRAYSCALE))
        return stacked.reshape(3, -1, stacked.shape[1])

    with _unpacked(data) as arrays:
        epochs = [
            Epoch(
                start_s,
                end_s,
                Background(planes(f"planes{number}"), planes(f"tolerance{number}"), noise),
                arrays[f"watched{number}"],
                [planes(f"snapshot{number}-{count}") for count in range(int(snapshots))],
            )
            for number, (start_s, end_s, noise, snapshots) in enumerate(arrays["epochs"].tolist())
        ]
        return Scene(epochs, arrays["scenery"])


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
