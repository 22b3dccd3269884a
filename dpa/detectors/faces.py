"""Face detectors: YuNet, and the paper's Haar cascades."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dpa.detectors import hub
from dpa.detectors.interface import Box, Frame
from dpa.detectors.spec import DetectorSpec, fingerprint
from dpa.errors import DpaError, UsageError

_YUNET_REPOSITORY = "opencv/face_detection_yunet"
_YUNET_FILE = "face_detection_yunet_2023mar.onnx"
_YUNET_THRESHOLD = 0.6  # OpenCV's 0.9 breaks a small or turning face into many events
_HAAR_NEIGHBOURS = 4  # overlapping windows behind a score of 0.5, as in OpenCV's default


def prepare_yunet(model: Path | None) -> DetectorSpec:
    import cv2

    path = model or _download_yunet()
    try:
        YuNet(path, _YUNET_THRESHOLD, 1).detect([Frame(np.zeros((64, 96, 3), np.uint8), "", 0)])
    except cv2.error:
        raise UsageError(
            f"cannot load {path}: it is not a YuNet model in ONNX form; "
            "for a YOLO model of faces, add --detector objects"
        ) from None
    return DetectorSpec(
        "yunet", str(path), fingerprint("yunet", [path]), 960 * 540, _YUNET_THRESHOLD
    )


def prepare_haar() -> DetectorSpec:
    Haar(1)
    return DetectorSpec("haar", None, fingerprint("haar"), 640 * 360, 0.5)


class YuNet:
    def __init__(self, model: Path, threshold: float, threads: int) -> None:
        import cv2

        cv2.setNumThreads(threads)
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # errors are raised too
        weights, no_config = np.fromfile(model, np.uint8), np.empty(0, np.uint8)
        self._net = cv2.FaceDetectorYN.create("onnx", weights, no_config, (320, 320), threshold)

    def detect(self, frames: Sequence[Frame]) -> list[list[Box]]:
        return [self._faces(frame.image) for frame in frames]

    def _faces(self, image: np.ndarray) -> list[Box]:
        height, width = image.shape[:2]
        # OpenCV's network returns garbage where its coarsest layer is one cell across.
        padding = ((0, max(0, 64 - height)), (0, max(0, 64 - width)), (0, 0))
        bgr = np.ascontiguousarray(np.pad(image[..., ::-1], padding))
        self._net.setInputSize((bgr.shape[1], bgr.shape[0]))
        _, rows = self._net.detect(bgr)
        return [_face(row[:4], row[-1], image) for row in ([] if rows is None else rows)]


class Haar:
    """Frontal and profile cascades. The latter knows one side, so it also runs mirrored."""

    def __init__(self, threads: int) -> None:
        import cv2.data

        missing = DpaError("this OpenCV lacks Haar cascades: use opencv-contrib-python-headless")
        if not hasattr(cv2, "CascadeClassifier"):
            raise missing
        cv2.setNumThreads(threads)
        self._frontal, self._profile = (
            cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{kind}.xml")
            for kind in ("frontalface_default", "profileface")
        )
        if self._frontal.empty() or self._profile.empty():
            raise missing

    def detect(self, frames: Sequence[Frame]) -> list[list[Box]]:
        return [self._faces(frame.image) for frame in frames]

    def _faces(self, image: np.ndarray) -> list[Box]:
        import cv2

        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        rectangles, scores = [], []
        passes = (self._frontal, False), (self._profile, False), (self._profile, True)
        for cascade, is_mirrored in passes:
            view = cv2.flip(grey, 1) if is_mirrored else grey
            found, votes = cascade.detectMultiScale2(view, minNeighbors=1)
            for (x, y, w, h), count in zip(found, votes, strict=True):
                rectangles.append((grey.shape[1] - x - w if is_mirrored else x, y, w, h))
                scores.append(count / (count + _HAAR_NEIGHBOURS))
        best = cv2.dnn.NMSBoxes(rectangles, scores, score_threshold=0, nms_threshold=0.3)
        return [_face(rectangles[index], scores[index], image) for index in best]


def _face(rectangle: Sequence[float], score: float, image: np.ndarray) -> Box:
    height, width = image.shape[:2]
    x, y, w, h = map(float, rectangle)
    return Box("face", float(score), x / width, y / height, w / width, h / height)


def _download_yunet() -> Path:
    try:
        return hub.Repository(_YUNET_REPOSITORY).fetch(_YUNET_FILE)
    except DpaError as error:
        raise DpaError(f"{error}; or use --detector haar, which finds far fewer faces") from None
