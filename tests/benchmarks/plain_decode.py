"""PyAV decoding every frame and nothing else: python plain_decode.py FOLDER CORES"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import av


def decode(threads, path):
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", threads
        return sum(1 for _ in container.decode(stream))


if __name__ == "__main__":
    source, cores = Path(sys.argv[1]), int(sys.argv[2])
    paths = sorted(source.rglob("*.*")) or [source]
    with ProcessPoolExecutor(cores) as pool:
        print(sum(pool.map(partial(decode, max(1, cores // len(paths))), paths)), "frames")
