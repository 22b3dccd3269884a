"""The plain Spark job that a data engineer would write: decode everything, detect on every sample.

python -m tests.benchmarks.dense_job VIDEOS EVENTS.csv
"""

import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

from dpa.udfs.session import spark_session

SAMPLE_RATE = 3
LEAST_AREA = 200  # pixels of 320x240
MERGE_GAP_S = 1.0


def detect(batches):
    cv2.setNumThreads(1)
    square = np.ones((3, 3), np.uint8)
    for uri in (uri for batch in batches for uri in batch["uri"]):
        mixture, events, due_s = cv2.createBackgroundSubtractorMOG2(history=1500), [], 0.0
        with av.open(uri) as container:
            stream = container.streams.video[0]
            stream.thread_count = 1
            for number, frame in enumerate(container.decode(stream)):
                if (time_s := float(number / stream.guessed_rate)) < due_s:
                    continue
                due_s += 1 / SAMPLE_RATE
                picture = frame.to_ndarray(width=320, height=240, format="bgr24", threads=1)
                mask = (mixture.apply(picture, learningRate=1 / 1500) == 255).view(np.uint8)
                mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, square)
                mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square)
                areas = cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA]
                if number and areas.max(initial=0) >= LEAST_AREA:
                    if not events or time_s - events[-1][2] > MERGE_GAP_S:
                        events.append([uri, time_s, time_s])
                    events[-1][2] = time_s + 1 / SAMPLE_RATE
        yield pd.DataFrame(events, columns=["uri", "start_s", "end_s"])


if __name__ == "__main__":
    uris = [(str(path),) for path in sorted(Path(sys.argv[1]).rglob("*.*"))]
    with spark_session(2) as spark:
        videos = spark.createDataFrame(uris, "uri string").repartition(len(uris))
        found = videos.mapInPandas(detect, "uri string, start_s double, end_s double")
        found.toPandas().to_csv(sys.argv[2], index=False)
