"""The files under OUT/_work that carry a part from one stage to the next.

They hold JSON and plain arrays, never pickles: whoever can write results must not run code.
"""

import hashlib
import json
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from dpa.chain.track import Track
from dpa.detectors.interface import Box
from dpa.errors import StorageError
from dpa.scene.background import Background
from dpa.scene.scene import Epoch, Scene
from dpa.stages.notes import Notes
from dpa.stages.records import Part, Scan
from dpa.stages.survey import Survey
from dpa.storage.stores import store_for
from dpa.video.decoder import Codec, Display
from dpa.video.index import PACKET, Header, PacketIndex

_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)


@contextmanager
def saving_survey(scan: Scan, part: Part, survey: Survey, with_scene: bool) -> Iterator[Survey]:
    """Writes while the block runs. Gives the survey as later stages, and their detector, see it."""
    epochs = survey.scene.epochs if with_scene else []
    facts = {
        "header": survey.index.header,
        "losses": survey.losses,
        "scenery": survey.scene.scenery.tolist(),
        "epochs": [(e.start_s, e.end_s, e.background.noise, len(e.snapshots)) for e in epochs],
    }
    pictures = []
    for epoch in epochs:
        pictures.append(zlib.compress(np.packbits(epoch.watched).tobytes(), 1))
        for planes in (epoch.background.planes, epoch.background.tolerance, *epoch.snapshots):
            pictures.append(cv2.imencode(".jpg", np.vstack(list(planes)), _JPEG)[1].tobytes())
    arrays = survey.index.packets.tobytes(), survey.frames.astype(np.int64).tobytes()
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(_write, scan, part, "survey", facts, [*arrays, *pictures])
        yield replace(survey, scene=_scene(facts, pictures))
        writing.result()


def load_survey(scan: Scan, part: Part) -> Survey:
    facts, (packets, frames, *pictures) = _read(scan, part, "survey")
    header = Header(*facts["header"])
    header = header._replace(codec=Codec(*header.codec), display=Display(*header.display))
    index = PacketIndex(header, np.frombuffer(packets, PACKET).copy())
    return Survey(index, np.frombuffer(frames, np.int64), _scene(facts, pictures), facts["losses"])


def save_notes(scan: Scan, part: Part, name: str, notes: Notes) -> None:
    track = notes.track
    arrays = track.cheap, track.cost, track.readable, notes.times_s
    facts: dict[str, Any] = {
        "seed": track.seed,
        "boxes": list(notes.boxes.items()),
        "damaged": [*notes.damaged],
    }
    pieces = [array.tobytes() for array in arrays]
    if notes.backdrop is not None:
        facts["backdrop"] = notes.backdrop.shape
        pieces.append(notes.backdrop.tobytes())
    _write(scan, part, name, facts, pieces)


def load_notes(scan: Scan, part: Part, name: str) -> Notes:
    facts, pieces = _read(scan, part, name)
    backdrop = None
    if "backdrop" in facts:
        backdrop = np.frombuffer(pieces.pop(), np.uint8).reshape(facts["backdrop"])
    cheap, cost, readable, times_s = (
        np.frombuffer(bytearray(piece), kind)
        for piece, kind in zip(pieces, map(np.dtype, ("f4", "f4", "?", "f8")), strict=True)
    )
    boxes = {sample: [Box(*box) for box in found] for sample, found in facts["boxes"]}
    return Notes(
        Track(cheap, cost, readable, facts["seed"]), times_s, backdrop, boxes, set(facts["damaged"])
    )


def _scene(facts: dict[str, Any], pictures: list[bytes]) -> Scene:
    pieces, epochs = iter(pictures), []
    for start_s, end_s, noise, snapshots in facts["epochs"]:
        bits = np.frombuffer(zlib.decompress(next(pieces)), np.uint8)
        planes, tolerance, *rest = (_planes(next(pieces)) for _ in range(2 + snapshots))
        watched = np.unpackbits(bits, count=planes[0].size).reshape(planes[0].shape) * np.uint8(255)
        epochs.append(Epoch(start_s, end_s, Background(planes, tolerance, noise), watched, rest))
    return Scene(epochs, np.array(facts["scenery"]).reshape(-1, 4))


def _planes(jpeg: bytes) -> np.ndarray:
    stacked = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))
    return stacked.reshape(3, -1, stacked.shape[1])


def _uri(scan: Scan, part: Part, name: str) -> str:
    identity = repr((part.key, bool(part.lender))).encode()
    return f"{scan.work}{hashlib.sha1(identity).hexdigest()[:20]}.{name}"


def _write(scan: Scan, part: Part, name: str, facts: Any, pieces: list[bytes]) -> None:
    head = json.dumps([facts, [len(piece) for piece in pieces]]).encode()
    uri = _uri(scan, part, name)
    store_for(uri, scan.settings.s3).write(uri, b"".join([head, b"\n", *pieces]))


def _read(scan: Scan, part: Part, name: str) -> tuple[Any, list[bytes]]:
    uri = _uri(scan, part, name)
    data = store_for(uri, scan.settings.s3).read(uri)
    if data is None:
        raise StorageError(f"the work file {uri} is missing: every worker must reach OUT")
    head, _, body = data.partition(b"\n")
    facts, sizes = json.loads(head)
    stops = np.cumsum(sizes).tolist()
    return facts, [body[stop - size : stop] for size, stop in zip(sizes, stops, strict=True)]
