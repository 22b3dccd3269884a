"""The commands and their options."""

from importlib import import_module

import typer

_COMMANDS = (
    *("scan", "events", "search", "counts", "query", "report", "export", "dismiss", "regions"),
    *("attend", "evaluate", "fit", "athena", "compact", "forget"),
)


def _about(
    version: bool = typer.Option(False, "--version", help="Print the version.", is_eager=True),
) -> None:
    """Find motion, faces, people and vehicles in archives of fixed-camera video."""
    if version:
        from dpa import __version__

        typer.echo(__version__)
        raise typer.Exit


def make_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(_about)
    for name in _COMMANDS:
        app.command(name)(getattr(import_module(f"dpa.jobs.commands.{name}"), name))
    return app
