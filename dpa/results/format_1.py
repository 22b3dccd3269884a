"""Results of format 1, whose `videos` files were the commits and had no dates.

Their other files stay as they are. Each `videos` file is split by date, and rows that were not
shown become markers that outrank nothing, so that `compact` and `forget` find their details.
"""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

from dpa.results import layout, parquet
from dpa.results.manifest import Batch, list_rows
from dpa.results.schema import STORED

_VIDEOS = pa.schema([*STORED["videos"], ("dt", pa.string())])
_RANKED_BY = ("uri", "find", "status", "content_version", "attempt_id", "batch_id")
_RANKING = pa.schema([_VIDEOS.field(name) for name in _RANKED_BY])
# The newest attempt was shown, unless it failed on content that an earlier one could read.
_HIDDEN = """
CREATE TABLE hidden AS
SELECT batch_id, uri || chr(0) || find AS key FROM (
  SELECT *, first_value(content_version) OVER (
    PARTITION BY uri, find ORDER BY attempt_id DESC, batch_id DESC
  ) AS newest
  FROM attempts
  SEMI JOIN (SELECT uri FROM attempts GROUP BY uri, find HAVING count(*) > 1) USING (uri)
)
QUALIFY 1 < row_number() OVER (
  PARTITION BY uri, find
  ORDER BY status = 'failed' OR content_version IS DISTINCT FROM newest,
    attempt_id DESC, batch_id DESC
)
ORDER BY batch_id
"""


def convert(files: Mapping[str, bytes], uri_of: Callable[[str], str]) -> dict[str, bytes]:
    """The dated `videos` files and their commit, by path, from the old files by batch."""
    import duckdb  # only here, as a scan has no other use for it

    def table(batch_id: str, schema: pa.Schema) -> pa.Table:
        return parquet.decode(files[batch_id], schema, uri_of(layout.file_path("videos", batch_id)))

    converted, listings = {}, []
    with (
        TemporaryDirectory(prefix="dpa-") as spill,
        duckdb.connect(
            config={"memory_limit": "400MB", "threads": 2, "temp_directory": spill}
        ) as sql,
    ):
        sql.from_arrow(_RANKING.empty_table()).create("attempts")
        for batch_id in files:
            sql.from_arrow(table(batch_id, _RANKING)).insert_into("attempts")
        sql.execute(_HIDDEN)
        for batch_id in files:
            hidden = sql.execute("SELECT key FROM hidden WHERE batch_id = ?", [batch_id])
            keys = pa.array([key for (key,) in hidden.fetchall()], pa.string())
            for dt, rows in _by_date(table(batch_id, _VIDEOS), keys):
                converted[layout.file_path("videos", batch_id, dt)] = parquet.encode(rows)
                listings += list_rows(Batch(batch_id, dt), rows)
    commit = parquet.to_table(
        [*map(vars, listings)], STORED["commits"], written_at=datetime.now(UTC)
    )
    # Named after the newest batch, so that a second try replaces it and later attempts outrank all.
    path = layout.file_path("commits", max(files, default=layout.new_batch_id()))
    return converted | {path: parquet.encode(commit)}


def _by_date(videos: pa.Table, hidden: pa.Array) -> Iterator[tuple[str, pa.Table]]:
    is_hidden = pc.is_in(pc.binary_join_element_wise(videos["uri"], videos["find"], "\0"), hidden)
    has_path_time = pc.is_in(videos["time_source"], pa.array(["path", "pattern"]))
    new = {
        "gone": pc.if_else(is_hidden, True, None),
        "attempt_id": pc.if_else(is_hidden, "", videos["attempt_id"]),
        # Corrected, but near enough to find a moved file by.
        "path_time": pc.if_else(has_path_time, videos["recorded_at"], None),
    }
    rows = pa.table({n: new.get(n, videos[n]) for n in STORED["videos"].names}, STORED["videos"])
    # The rows with which `forget` hid others have no date, and are dropped.
    for dt in videos["dt"].drop_null().unique().to_pylist():
        yield dt, rows.filter(pc.equal(videos["dt"], dt))
