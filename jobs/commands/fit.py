"""`dpa fit`: chain models from labelled footage."""

from pathlib import Path
from typing import Annotated

import typer

from dpa.errors import DpaError, UsageError

from ..commands.evaluate import Labels, Planners, collect, listed, local_folder, note_unreadable
from ..options import Config, Detector, Find, Model


def fit(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="Video files, folders, globs or s3:// prefixes."),
    ],
    labels: Annotated[str, Labels],
    out: Annotated[str, typer.Option("--out", metavar="FILE", help="The JSON file to write.")],
    planner: Planners = None,
    plain_hmm: Annotated[
        bool,
        typer.Option("--plain-hmm", help="Give the paper's planners independent cheap features."),
    ] = False,
    find: Find = None,
    detector: Detector = None,
    model: Model = None,
    config: Config = None,
) -> None:
    """Train the chain model on labelled footage, for scans to use instead of calibrating."""
    from dpa.detectors.labels import read_labels
    from dpa.evaluation.comparison import with_planners
    from dpa.evaluation.footage import record_cases
    from dpa.evaluation.training import fit_file, training_samples
    from dpa.planners.choices import cheap_feature_for
    from dpa.settings import load_settings

    settings = load_settings(config, find=find, detector=detector, model=model)
    planners = with_planners(settings, listed(planner))
    truth = read_labels(labels)
    file = local_folder(str(Path(out).parent)) / Path(out).name
    if file.is_dir():
        raise UsageError(f"--out {out} is a folder; name a file, like chain.json")

    features = {cheap_feature_for(own) for own in planners}
    recorded = record_cases(
        sources, settings, features, truth, None, note_unreadable, training_samples
    )
    fitted = fit_file(collect(recorded, settings), planners, plain_hmm)
    try:
        file.write_text(fitted.model_dump_json(indent=1) + "\n")
    except OSError as error:
        raise DpaError(f"cannot write {file}: {error.strerror}") from None
    typer.echo(f"Wrote {file}. To use it: dpa scan SOURCE --out OUT --chain {file}", err=True)
