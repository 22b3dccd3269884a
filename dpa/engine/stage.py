"""What a stage is, how any engine runs it on one group, and what an engine is."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Generic, Protocol, Self, TypeVar, cast

from dpa.errors import Blame, DpaError, Failure, MachineError
from dpa.pieces import Need, Piece, Receipt
from dpa.question import Question

Output = TypeVar("Output", Piece, Receipt)
OnDone = Callable[[float], None]  # hears of each further share of a stage that is finished


class By(Enum):
    """The columns whose pieces go to one call. Each part of a long video is a stretch too."""

    STRETCH = ("task", "part", "stretch")
    CAMERA = ("camera",)
    SHARD = ("shard",)
    WAVE = ()

    def groups(self, pieces: Iterable[Piece]) -> list[list[Piece]]:
        by_key = defaultdict(list)
        for piece in sorted(pieces, key=lambda piece: piece.order):
            by_key[tuple(getattr(piece, column) for column in self.value)].append(piece)
        return [by_key[key] for key in sorted(by_key)]


@dataclass(frozen=True)
class Stage(Generic[Output]):
    name: str  # its time goes to the column NAME_s of `scans`
    function: Callable[[Question, list[Piece]], list[Output]]
    by: By
    takes: Callable[[Piece], bool]  # the others pass through
    gives: type[Output]
    weight: float = 0.0  # its share of a first scan, for the progress bar


@dataclass(frozen=True)
class Headcount:
    """The number of pieces that are in one state."""

    needs: Need
    is_placed: bool
    is_trial: bool
    is_witness: bool
    blame: Blame | None
    reason: str | None  # of one of the failures
    pieces: int


def census_of(pieces: Sequence[Piece]) -> list[Headcount]:
    states = defaultdict(list)
    for p in pieces:
        blame, reason = (p.failure.blame, p.failure.reason) if p.failure else (None, None)
        states[p.needs, p.is_placed, p.is_trial, p.is_witness, blame].append(reason)
    return [Headcount(*state, reasons[0], len(reasons)) for state, reasons in states.items()]


class Call(Protocol):
    def __call__(
        self, function: Callable[..., list[Output]], /, *arguments: object
    ) -> list[Output] | Failure: ...


class Pieces(Protocol):
    """A wave's pieces, wherever the engine keeps them. The driver sees only their numbers."""

    census: list[Headcount]

    def through(self, stage: Stage[Piece], question: Question, on_done: OnDone) -> Self: ...

    def receipts(
        self, stage: Stage[Receipt], question: Question, on_done: OnDone
    ) -> list[Receipt]: ...


class Engine(Protocol):
    name: str
    shares_disk: bool  # workers see the driver's files

    @property
    def cores(self) -> int: ...

    def load(self, pieces: Sequence[Piece]) -> Pieces: ...


def run_group(
    stage: Stage[Output], question: Question, group: list[Piece], call: Call
) -> list[Output]:
    """If the group fails as a whole, each video is tried alone, so that only those at fault fail.

    That is cheap, since a stage finds the work that it has already stored.
    """
    due = sorted(filter(stage.takes, group), key=lambda piece: piece.order)
    passing = [p for p in group if not stage.takes(p) and isinstance(p, stage.gives)]
    result = call(stage.function, question, due) if due else []
    if not isinstance(result, Failure):
        return result + passing
    if result.blame == Blame.MACHINE:
        raise MachineError(result.reason)
    videos: dict[str, list[Piece]] = {}
    for piece in due:
        videos.setdefault(piece.uri, []).append(piece)
    if stage.by == By.WAVE or all(piece.failure for piece in due):
        raise DpaError(f"the {stage.name} stage failed: {result.reason}")
    if len(videos) > 1:
        return [
            row for own in videos.values() for row in run_group(stage, question, own, call)
        ] + passing
    failed = [piece.failing(result) for piece in due]
    if stage.gives is Receipt:  # it still has to write that the video failed
        return run_group(stage, question, failed, call)
    return cast(list[Output], failed) + passing
