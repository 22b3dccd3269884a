"""Generated pictures and points whose truth is known."""

import av
import cv2
import numpy as np


def texture(rng, height, width, colour=(110, 120, 100), contrast=60):
    grain = cv2.GaussianBlur(rng.normal(size=(height, width)), (0, 0), 2.0)
    return np.clip(np.add(colour, 3 * contrast * grain[..., None]), 0, 255).astype(np.uint8)


def with_object(background, patch, left, top):
    picture = background.copy()
    picture[top : top + patch.shape[0], left : left + patch.shape[1]] = patch
    return picture


def with_noise(rng, picture, deviation=2.0):
    return np.clip(picture + rng.normal(0, deviation, picture.shape), 0, 255).astype(np.uint8)


def overlap(focus, picture, left, top, width, height):
    """Intersection over union of a focus and a box in pixels."""
    x, y, w, h = np.multiply(focus, picture.shape[1::-1] * 2)
    across = max(0, min(x + w, left + width) - max(x, left))
    down = max(0, min(y + h, top + height) - max(y, top))
    return across * down / (w * h + width * height - across * down)


def write_video(path, pictures, rate=25):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate, options={"crf": "18", "g": "10", "bf": "0"})
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        file.mux(stream.encode(None))
    return path


def clusters(rng, count, dimensions, size):
    """Points from tilted Gaussians that barely overlap, each point's cluster, and the means."""
    while True:
        means = rng.normal(0, 15, (count, dimensions))
        apart = np.linalg.norm(means[:, None] - means, axis=2)
        if (apart[np.triu_indices(count, 1)] > 8).all():
            break
    tilts = rng.normal(0, 0.3 / dimensions**0.5, (count, dimensions, dimensions))
    labels = rng.choice(count, size, p=rng.dirichlet(np.full(count, 8)))
    draws = rng.normal(size=(size, dimensions))
    return means[labels] + draws + np.einsum("nij,nj->ni", tilts[labels], draws), labels, means
