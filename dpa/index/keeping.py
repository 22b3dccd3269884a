"""Finding a piece's index among the stored ones, and making it only if it is not there."""

from dataclasses import dataclass, replace

from dpa.archive.clock import from_metadata
from dpa.dossier import Dossier, Name
from dpa.identity import digest
from dpa.index.product import Index
from dpa.index.survey import Surveyed, survey
from dpa.pieces import Piece
from dpa.question import Question
from dpa.storage.store import Entry
from dpa.storage.stores import store_for
from dpa.video.reader import RangeReader
from dpa.video.sweep import NoKeyframe, TooLong


@dataclass(frozen=True)
class Indexed:
    piece: Piece
    index: Index
    files: list[Name]  # all that are kept on this part's content
    # If it was made just now, its bytes and pictures are still at hand.
    reader: RangeReader | None = None
    surveyed: Surveyed | None = None


def index_piece(question: Question, piece: Piece) -> Indexed | list[Piece]:
    """A piece with its index; or else the parts of a long video, or nothing to index."""
    dossier = Dossier(question, piece)
    every = dossier.names()
    current = [name for name in every if name.content == piece.content]
    # A video keeps its parts for good, since every detector's looks are filed by them.
    parts = piece.parts or max((int(name.part.partition("of")[2]) for name in current), default=0)
    if not piece.parts and parts > 1:
        return _in_parts(piece, parts)
    piece = replace(piece, parts=parts)
    sampling, backgrounds = digest(question.sampling()), digest(question.settings.stationary_s)
    own = dossier.name(
        "lent_index" if piece.borrows else "index", f"{sampling}-{backgrounds}", "npz"
    )
    made = Name.parse(own)
    files = [name for name in current if name.part == made.part]
    fitting = [
        name
        for name in files
        if name.kind.endswith("index")
        and (name.key == made.key or (name.key.startswith(sampling) and not question.is_motion))
        and (name == made or (name.wave_id != made.wave_id and not piece.borrows))
    ]
    stale = [str(name) for name in every if name.content != piece.content and not piece.part]
    if question.redo:
        earlier = [name for name in files if not name.wave_id.startswith(question.scan_id)]
        redone = {name.wave_id for name in earlier if name.key == made.key}
        stale += [
            str(name)
            for name in earlier
            if name.key == made.key or (name.kind == "scene" and name.wave_id in redone)
        ]
        fitting = [name for name in fitting if name not in earlier]
    piece = replace(piece, stale=stale)

    if stored := max(reversed(fitting), key=lambda name: name.key == made.key, default=None):
        if not (data := dossier.read(str(stored))):
            return []
        index = Index.from_bytes(data)
        piece = piece.costing(index.facts.costs if stored == made else {})
        return Indexed(_described(question, piece, str(stored), index), index, files)
    if piece.is_witness:
        return []
    reader = open_reader(question, piece)
    try:
        surveyed = survey(question, piece, reader)
    except TooLong as long:
        first, *rest = _in_parts(piece, round(long.estimated_s / question.settings.part_s))
        return [first.costing({"bytes_read": reader.bytes_read}), *rest]
    except NoKeyframe:
        dossier.write(own, b"")
        return []
    index = surveyed.index
    dossier.write(index.facts.scene, surveyed.scene)
    dossier.write(own, index.to_bytes())
    piece = _described(question, piece.costing(index.facts.costs), own, index)
    return Indexed(piece, index, files, reader, surveyed)


def load_index(question: Question, piece: Piece) -> Index:
    return Index.from_bytes(Dossier(question, piece).read(piece.index))


def open_reader(question: Question, piece: Piece) -> RangeReader:
    entry = Entry(piece.uri, piece.size, piece.version, 0.0, piece.unreadable)
    return RangeReader(store_for(piece.uri, question.settings.s3), entry)


def _in_parts(piece: Piece, parts: int) -> list[Piece]:
    parts = min(parts, piece.size)
    return [replace(piece, part=part, parts=parts, is_placed=False) for part in range(parts)]


def _described(question: Question, piece: Piece, name: str, index: Index) -> Piece:
    header = index.facts.header
    piece = replace(piece, index=name, duration_s=header.duration_s, parts=max(piece.parts, 1))
    piece = piece.lasting(header.duration_s) if piece.parts == 1 else piece
    camera = question.settings.camera(piece.camera)
    if piece.recorded_s is None and (start := from_metadata(header.creation_time, camera)):
        piece = replace(piece, recorded_s=start.timestamp(), time_source="metadata")
    return replace(piece, is_placed=False) if piece.is_for_memory and not piece.borrows else piece
