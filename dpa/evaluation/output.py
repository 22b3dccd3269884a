"""An evaluation's tables and plots."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path

from dpa.evaluation.trial import Score

RESULTS = "results.csv"
_TABLES = {
    RESULTS: ("planner", "budget", "calls", "frame_error", "event_recall", "ap11"),
    "missed.csv": ("planner", "budget", "missed_events", "expected_missed_events"),
}
_PLOTS = {
    "frame_error": "Samples labelled wrongly",
    "event_recall": "Events found",
    "ap11": "11-point average precision",
}
_MARKERS = "osD^vP"


def write_scores(scores: Sequence[Score], folder: Path) -> None:
    for name, columns in _TABLES.items():
        with (folder / name).open("w", newline="") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(columns)
            table.writerows([_cell(getattr(score, key)) for key in columns] for score in scores)
    for measure, title in _PLOTS.items():
        _plot(scores, measure, title, folder / f"{measure}.png")


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6f}".rstrip("0").removesuffix(".")
    return value


def _plot(scores: Sequence[Score], measure: str, title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(7, 4.2), dpi=130, layout="constrained")
    axes = figure.subplots()
    for index, planner in enumerate(dict.fromkeys(score.planner for score in scores)):
        own = [score for score in scores if score.planner == planner]
        if planner == "dense":
            axes.axhline(getattr(own[0], measure), color="0.4", ls="--", label="dense (100%)")
            continue
        capped = sorted((s.budget, getattr(s, measure)) for s in own if not math.isnan(s.budget))
        if capped:
            style = f"C{index}{_MARKERS[index]}-"
            axes.plot(*zip(*capped, strict=True), style, label=planner, markersize=5)
        for score in own:
            if math.isnan(score.budget):
                point = score.calls, getattr(score, measure)
                axes.plot(*point, f"C{index}*", markersize=12, label=f"{planner}, no budget")
    axes.set(title=title, xlabel="Budget, as a share of the samples")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path)
