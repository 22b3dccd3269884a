"""`dpa evaluate`: what each planner loses at each budget."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dpa.errors import DpaError, UsageError

from ..options import Config, Detector, Find, Model

if TYPE_CHECKING:
    from dpa.evaluation.cases import Case
    from dpa.evaluation.trial import Score
    from dpa.settings import Settings

_UNLABELLED_MINUTES = 60.0

Labels = typer.Option("--labels", metavar="CSV", help="True events: uri,start_s,end_s[,label].")
Planners = Annotated[
    list[str] | None,
    typer.Option("--planner", metavar="NAME", help="Only these, like priced,dpa.  [default: all]"),
]


def evaluate(
    out: Annotated[
        str, typer.Option("--out", metavar="DIR", help="A folder for results.csv and the plots.")
    ],
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...", help="Video files, folders, globs or s3:// prefixes."
        ),
    ] = None,
    labels: Annotated[str | None, Labels] = None,
    trace: Annotated[
        str | None, typer.Option(metavar="FILE", help="A 0 or 1 per sample, instead of footage.")
    ] = None,
    planner: Planners = None,
    budget: Annotated[
        list[str] | None,
        typer.Option(
            "--budget",
            "--budgets",
            metavar="LIST",
            help="Like 1%,5%,none.  [default: 2.5%,5%,10%,15%,20%,25%]",
        ),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(metavar="N", help="Sample this much footage.  [default: 60 without labels]"),
    ] = None,
    flip: Annotated[
        float, typer.Option(metavar="SHARE", help="Reverse this share of the answers, like 0.1.")
    ] = 0.0,
    chain: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Models from dpa fit, instead of calibrating."),
    ] = None,
    find: Find = None,
    detector: Detector = None,
    model: Model = None,
    config: Config = None,
) -> None:
    """Compare the planners on your footage, or on a trace."""
    from dpa.evaluation.cases import read_trace, trace_cases, with_flips
    from dpa.evaluation.comparison import plan_trials
    from dpa.evaluation.output import RESULTS, write_scores
    from dpa.evaluation.trial import run_trial
    from dpa.planners.choices import cheap_feature_for
    from dpa.planners.fitted import fitted_models
    from dpa.settings import load_settings

    if bool(sources) == (trace is not None):
        raise UsageError("give either footage, as SOURCE, or --trace FILE")
    if trace is not None and (labels is not None or minutes is not None):
        raise UsageError("--labels and --minutes are for footage; a trace is its own truth")
    if minutes is not None and not minutes > 0:
        raise UsageError(f"--minutes {minutes:g}: expected a number above 0")
    if not 0 <= flip <= 1:
        raise UsageError(f"--flip {flip:g}: expected a share between 0 and 1, like 0.1")
    settings = load_settings(config, find=find, detector=detector, model=model, chain=chain)
    trials = plan_trials(settings, listed(planner), listed(budget))
    for trial in trials:
        fitted_models(trial)  # a file that does not fit is refused before any footage is read
    if trace is not None:
        if len(settings.find) > 1:
            raise UsageError(f"a trace holds one class, but --find names {len(settings.find)}")
        cases = trace_cases(read_trace(trace), settings)
        folder = local_folder(out)
    else:
        from dpa.detectors.labels import read_labels
        from dpa.evaluation.footage import record_cases

        truth = None if labels is None else read_labels(labels)
        folder = local_folder(out)
        if truth is None and minutes is None:
            minutes = _UNLABELLED_MINUTES
        features = {cheap_feature_for(trial) for trial in trials}
        recorded = record_cases(sources or [], settings, features, truth, minutes, note_unreadable)
        cases = collect(recorded, settings)

    cases = with_flips(cases, flip)
    typer.echo(f"{'planner':15}{'budget':>8}{'calls':>8}{'frame error':>13}{'recall':>8}{'AP':>7}")
    scores = []
    for trial in trials:
        scores.append(run_trial(cases, trial))
        typer.echo(_line(scores[-1]))
    try:
        write_scores(scores, folder)
    except OSError as error:
        raise DpaError(f"cannot write to {folder}: {error.strerror}") from None
    typer.echo(f"Wrote {folder / RESULTS} and the plots beside it.", err=True)


def listed(values: list[str] | None) -> list[str]:
    """An option that may be repeated, or list its values with commas."""
    return [item.strip() for value in values or [] for item in value.split(",")]


def local_folder(name: str) -> Path:
    """The folder, made before any work so that a bad name fails early."""
    if name.startswith("s3:/"):
        raise UsageError("--out must be on a local disk, not in S3")
    folder = Path(name).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {folder}: {error.strerror}") from None
    return folder


def note_unreadable(uri: str, reason: str) -> None:
    typer.echo(f"Left out {uri}: {reason}", err=True)


def collect(cases: Iterable["Case"], settings: "Settings") -> list["Case"]:
    """The cases, with a note of progress, since reading them takes long."""
    from rich.console import Console

    collected, minutes = [], 0.0
    console = Console(stderr=True, highlight=False)
    with console.status("Reading the footage") as status:
        for case in cases:
            collected.append(case)
            minutes += case.readable.sum() / settings.sample_rate / 60
            status.update(f"Reading the footage: {minutes:.0f} minutes so far")
    if not minutes:
        raise DpaError("none of the footage could be read")
    console.print(f"Read {minutes:.1f} minutes of footage.")
    return collected


def _line(score: "Score") -> str:
    def cell(value: float, form: str, width: int) -> str:
        return ("-" if math.isnan(value) else format(value, form)).rjust(width)

    cells = zip(score[1:6], (".1%", ".1%", ".2%", ".3f", ".3f"), (8, 8, 13, 8, 7), strict=True)
    return f"{score.planner:15}" + "".join(cell(*entry) for entry in cells)
