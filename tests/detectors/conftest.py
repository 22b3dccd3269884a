import av
import pytest

from dpa.detectors.catalog import load_detector
from dpa.detectors.counting import checked_boxes, keep_boxes
from dpa.detectors.interface import Frame
from dpa.settings import CameraSettings


@pytest.fixture(scope="session")
def boxes_at(footage):
    """The boxes that count in a real clip's first frame from a given time."""

    def detect(spec, clip, time_s, find=("face", "person", "car")):
        with av.open(footage / clip) as video:
            video.seek(int(time_s * av.time_base))
            frame = next(frame for frame in video.decode(video=0) if frame.time >= time_s)
            scale = min(1, (spec.max_pixels / (frame.width * frame.height)) ** 0.5)
            size = {"width": int(frame.width * scale), "height": int(frame.height * scale)}
            image = frame.to_ndarray(format="rgb24", **size)
        (boxes,) = load_detector(spec, 1).detect([Frame(image, clip, time_s)])
        thresholds = CameraSettings(threshold=dict(spec.class_thresholds))
        return keep_boxes(checked_boxes(boxes), find, thresholds, spec.threshold)

    return detect
