"""Limits well above real cameras'. A file past one is refused, not scanned."""

from dpa.errors import VideoError

MAX_PIXELS = 8192 * 8192
MAX_FRAME_RATE = 1000
MAX_DURATION_S = 7 * 24 * 3600


def check_picture_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise VideoError(f"its {width}x{height} picture is past the limit of 8192x8192 pixels")


def check_pace(frames: int, seconds: float) -> None:
    if seconds > MAX_DURATION_S:
        raise VideoError(f"its duration of {seconds / 86400:.1f} days is past the limit of 7 days")
    if frames > MAX_FRAME_RATE * (seconds + 0.01) + 10:
        raise VideoError(f"its frame rate is past the limit of {MAX_FRAME_RATE} a second")
