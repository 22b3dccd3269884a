"""The crops that are kept on a piece: small pictures of its events, with their embeddings."""

from collections.abc import Iterator

import pyarrow as pa

from dpa.dossier import Dossier, Name
from dpa.pieces import Piece
from dpa.question import Question
from dpa.results import parquet
from dpa.results.schema import Row

# `time_s` is from the piece's first frame. An embedding is `scale` times its signed bytes.
CROPS = pa.schema(
    {"find": pa.string(), "time_s": pa.float64(), "model": pa.string(), "scale": pa.float64()}
    | {"embedding": pa.binary(), "picture": pa.binary()}
)


def stored_crops(question: Question, piece: Piece) -> Iterator[Row]:
    """Those of this question's model, or else of the latest, so that other questions keep them."""
    names, dossier = list(map(Name.parse, piece.crops)), Dossier(question, piece)
    for name in names:
        if name.key == (
            question.search_model.fingerprint if question.search_model else names[-1].key
        ):
            rows = parquet.decode(dossier.read(str(name)), CROPS, dossier.uri(str(name)))
            for number, row in enumerate(rows.drop_columns("picture").to_pylist()):
                yield row | {"model_id": name.key, "file": str(name), "place": number}
