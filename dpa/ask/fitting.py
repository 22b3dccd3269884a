"""What a camera's anchors say together: what is parked, and a chain model for each class."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dpa import heartbeat
from dpa.ask.evidence import Evidence
from dpa.chain.model import ChainModel
from dpa.detectors.interface import Box
from dpa.detectors.stationary import LONGEST_HIDDEN_S, Parked, find_parked, memory_s
from dpa.pieces import Need, Piece, new_tally, timed
from dpa.planners import planner_for
from dpa.planners.interface import Answers
from dpa.question import Question
from dpa.results.folder import in_threads
from dpa.results.manifest import any_between
from dpa.sheet import Sheet

_YEAR_S = 365 * 86400.0
_NEAR_S = 300.0


def fit_camera(question: Question, pieces: list[Piece]) -> list[Piece]:
    """Pieces that were resolved before are sent back if the new ones change what is parked."""
    if not any(piece.needs == Need.FIT for piece in pieces):
        return pieces
    settings, costs = question.settings, new_tally()
    with heartbeat.doing(heartbeat.PLANNER):
        sheets, earlier = zip(*in_threads(lambda p: _read(question, p), pieces), strict=True)
    with timed(costs, "planning_cpu_s"), heartbeat.doing(heartbeat.PLANNER):
        parked = parked_in(pieces, sheets, settings.stationary_s) if question.can_park else {}
        asking = [n for n, piece in enumerate(pieces) if piece.needs == Need.FIT]
        models = list(question.fitted)
        if not models:
            tracks = [sheets[n].track for n in asking]
            answers = [_anchor_answers(question, sheets[n], parked.get(n, ())) for n in asking]
            carried = pieces[asking[0]].models
            for row in range(len(settings.find)):
                before = ChainModel.from_json(carried[row]) if carried else None
                model = planner_for(settings).calibrate(tracks, [a[row] for a in answers], before)
                models.append(model.to_json())
    fitted, near_misses = list(pieces), _near_misses(pieces, sheets, parked)
    for number, (piece, sheet) in enumerate(zip(pieces, sheets, strict=True)):
        now = parked.get(number)
        if piece.needs == Need.FIT or (now is not None and _differ(sheet, earlier[number], now)):
            fitted[number] = replace(
                piece,
                needs=Need.PLAN,
                models=models,
                is_fitted=True,
                parked=now or [],
                is_near_miss=near_misses[number],
            )
    fitted[asking[0]] = fitted[asking[0]].costing(costs)
    return fitted


def parked_in(
    pieces: Sequence[Piece], sheets: Sequence[Sheet], stationary_s: float
) -> dict[int, list[Parked]]:
    """By number, for the pieces that are being fitted and those whose parking they can change.

    Each goes by the anchors in a fixed time around it, so the order of arrival does not matter.
    """
    starts_s = _starts_s(pieces, sheets)
    looks: dict[float, list[Box]] = defaultdict(list)
    for start_s, sheet in zip(starts_s, sheets, strict=True):
        for sample in sorted(sheet.anchors & sheet.boxes.keys()):
            looks[start_s + float(sheet.times_s[sample])] += sheet.boxes[sample]
    times_s = sorted(looks)
    new = sorted(
        (start_s, start_s + sheet.duration_s)
        for piece, start_s, sheet in zip(pieces, starts_s, sheets, strict=True)
        if piece.needs == Need.FIT
    )
    parked = {}
    for number, (start_s, sheet) in enumerate(zip(starts_s, sheets, strict=True)):
        heartbeat.beat()
        first_s = start_s - memory_s(stationary_s)
        last_s = start_s + sheet.duration_s + LONGEST_HIDDEN_S
        if any(end_s >= first_s for _, end_s in reversed(new[: bisect_right(new, (last_s,))])):
            window = times_s[bisect_left(times_s, first_s) : bisect_right(times_s, last_s)]
            places = find_parked(
                ((time_s - start_s, looks[time_s]) for time_s in window), stationary_s
            )
            parked[number] = [place for place in places if place.until_s > 0]
    return parked


def _starts_s(pieces: Sequence[Piece], sheets: Sequence[Sheet]) -> list[float]:
    starts_s, elapsed_s = [], 0.0
    for piece, sheet in zip(pieces, sheets, strict=True):
        # Videos of unknown time lie end to end in order of name, far from any real time.
        is_dated = piece.recorded_s is not None
        starts_s.append(
            (piece.recorded_s or 0) + piece.offset_s if is_dated else elapsed_s - _YEAR_S
        )
        elapsed_s += 0 if is_dated else sheet.duration_s
    return starts_s


def _near_misses(
    pieces: Sequence[Piece], sheets: Sequence[Sheet], parked: Mapping[int, list[Parked]]
) -> list[bool]:
    """For each piece, whether an anchor around its time found something where nothing moved."""
    starts_s = _starts_s(pieces, sheets)
    misses_s = sorted(
        start_s + float(sheet.times_s[sample])
        for number, (start_s, sheet) in enumerate(zip(starts_s, sheets, strict=True))
        for sample in sheet.anchors & sheet.boxes.keys()
        if sheet.track.cheap[sample] == 0 and sheet.counted(sample, parked.get(number, ()))
    )
    return [
        any_between(misses_s, start_s - _NEAR_S, start_s + sheet.duration_s + _NEAR_S)
        for start_s, sheet in zip(starts_s, sheets, strict=True)
    ]


def _anchor_answers(question: Question, sheet: Sheet, parked: Sequence[Parked]) -> Answers:
    """An earlier plan's looks crowd at the edges of events, where any detector seems erratic."""
    anchors = {sample: boxes for sample, boxes in sheet.boxes.items() if sample in sheet.anchors}
    return replace(sheet, boxes=anchors).answers(question.settings.find, parked)


def _read(question: Question, piece: Piece) -> tuple[Sheet, list[list[Parked]] | None]:
    """A piece's sheet and, if it has plans for this question, what each took to be parked."""
    if piece.uri in question.replays:
        return question.replays[piece.uri].sheet, None
    evidence = Evidence(question, piece)
    plans = [plan for find in question.settings.find if (plan := evidence.plan(find))]
    is_planned = len(plans) == len(question.settings.find) and piece.is_revisable
    return evidence.sheet, [plan.parked for plan in plans] if is_planned else None


def _differ(sheet: Sheet, earlier: list[list[Parked]] | None, now: list[Parked]) -> bool:
    return any(
        sheet.counted(sample, before) != sheet.counted(sample, now)
        for before in earlier or ()
        for sample in sheet.boxes
    )
