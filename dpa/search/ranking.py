"""Scoring every stored crop against what is sought, and ranking the events by their best."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import duckdb
import numpy as np
import pyarrow as pa

from dpa.results import layout, parquet
from dpa.results.folder import ResultsFolder
from dpa.results.manifest import Batch

_THREADS = 3  # each holds a file
_CHUNK = 256  # crops, whose numbers then stay in the processor's cache

_BATCHES = """
CREATE TEMP TABLE searched AS
FROM shown_attempts SEMI JOIN selected_videos USING (uri, find) WHERE search_model_id = ?;
"""

_BEST = """
CREATE TEMP TABLE ranked AS
SELECT * FROM selected_events LEFT JOIN (
  SELECT uri, find, start_s, max(score) AS score, arg_max(crop, score) AS crop
  FROM scores SEMI JOIN searched USING (batch_id, uri, find) GROUP BY ALL
) USING (uri, find, start_s)
"""


def rank(
    connection: duckdb.DuckDBPyConnection, folder: ResultsFolder, model_id: str, sought: np.ndarray
) -> list[Batch]:
    """Create `ranked`: the selected events, each with a `score` and its best `crop`, or nulls.

    A crop is its batch's place in the list that is returned, times 2**32, plus its row.
    """
    connection.execute(_BATCHES, [model_id])
    listed = connection.sql("SELECT DISTINCT batch_id, dt FROM searched WHERE crop_rows > 0")
    batches = [Batch(*row) for row in listed.fetchall()]
    with ThreadPoolExecutor(_THREADS) as pool:
        scored = pool.map(partial(_scored, folder, sought), range(len(batches)), batches)
        connection.register("scores", pa.concat_tables(scored))
    connection.execute(_BEST)
    return batches


def vectors(embeddings: pa.Array, width: int) -> np.ndarray:
    """Without a copy, as binary values of one length lie side by side."""
    offsets = np.frombuffer(embeddings.buffers()[1], np.int32)[embeddings.offset :]
    data = np.frombuffer(embeddings.buffers()[2], np.int8, len(embeddings) * width, offsets[0])
    return data.reshape(-1, width)


def _scored(folder: ResultsFolder, sought: np.ndarray, number: int, batch: Batch) -> pa.Table:
    path = layout.file_path("crops", *batch)
    names = ["batch_id", "uri", "find", "start_s", "scale", "embedding"]
    tables, first = [], number << 32
    for rows in parquet.stream(folder.read_file(path), names, folder.path(path)):
        scores = np.concatenate([*_products(rows["embedding"], sought)])
        own = {"score": scores * rows["scale"].to_numpy(), "crop": first + np.arange(len(rows))}
        tables.append(pa.table({name: rows[name] for name in names[:4]} | own))
        first += len(rows)
    return pa.concat_tables(tables)


def _products(embeddings: pa.Array, sought: np.ndarray) -> Iterator[np.ndarray]:
    """A batch may also hold another model's crops, whose scores only keep the rows in step."""
    width = len(sought)
    if (
        np.diff(np.frombuffer(embeddings.buffers()[1], np.int32)[: len(embeddings) + 1]) != width
    ).any():
        embeddings = pa.array([own.ljust(width, b"\0")[:width] for own in embeddings.to_pylist()])
    steps = vectors(embeddings, width)
    for start in range(0, len(steps), _CHUNK):
        yield steps[start : start + _CHUNK].astype(np.float32) @ sought
