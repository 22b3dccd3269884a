"""dpa forget"""

from typing import Annotated

import typer

from dpa.errors import UsageError

from ..options import Cameras, Config, Results

Before = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Only videos that began before this date, or 90d ago."),
]
Zone = Annotated[str | None, typer.Option("--tz", metavar="ZONE", help="The zone of --before.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")]
Undo = Annotated[bool, typer.Option("--undo", help="Let these videos be scanned again.")]


def forget(
    out: Results,
    before: Before = None,
    camera: Cameras = None,
    tz: Zone = None,
    dry_run: DryRun = False,
    undo: Undo = False,
    config: Config = None,
) -> None:
    """Remove results for good, by date, camera or both. Scans then pass those videos by."""
    from dpa.archive.period import Period
    from dpa.results.folder import ResultsFolder
    from dpa.results.forget import forget as forget_results
    from dpa.results.forget import undo_forget
    from dpa.results.text import counted
    from dpa.settings import load_settings

    try:
        kept = Period.parse(camera, since=before, tz=tz)  # what stays begins at --before
    except UsageError as error:
        raise UsageError(str(error).replace("--since", "--before", 1)) from None
    folder = ResultsFolder(out, load_settings(config).s3)
    if undo:
        videos = counted(undo_forget(folder, kept.since, kept.cameras, dry_run), "forgotten video")
        typer.echo(f"{'Would let' if dry_run else 'Let'} {videos} be scanned again.", err=True)
        return
    done = forget_results(folder, kept.since, kept.cameras, dry_run)
    verb = "Would forget" if dry_run else "Forgot"
    notes = [f"{verb} {counted(done.videos, 'video')} and {counted(done.events, 'event')}."]
    if done.undated_videos_kept:
        notes.append(
            f"Kept {counted(done.undated_videos_kept, 'video')} of unknown time, "
            "scanned since that date."
        )
    if done.unfinished_files_kept:
        notes.append(
            f"Kept {counted(done.unfinished_files_kept, 'uncommitted file')}, which a running "
            "scan may need: run this again in a day."
        )
    typer.echo("\n".join(notes), err=True)
