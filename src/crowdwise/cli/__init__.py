"""The `crowdwise` command. Modules here import the library inside each command, to keep `--help` quick."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from crowdwise.cli import (
    aggregate,
    agreement,
    campaign,
    convert,
    estimate,
    machines,
    operations,
    payments,
    predict,
    rehearsal,
    replay,
    report,
    triage,
)
from crowdwise.cli.stories import ByStory
from crowdwise.core.errors import InputError

_YOUNG_OBJECTS = 50_000

app = typer.Typer(
    name="crowdwise",
    cls=ByStory,
    help="Get subjective text labelled by a crowd, or analyse votes that you already have.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in (
    campaign,
    rehearsal,
    convert,
    aggregate,
    agreement,
    estimate,
    machines,
    triage,
    predict,
    replay,
    report,
    payments,
    operations,
):
    app.add_typer(_module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"crowdwise {version('crowdwise')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    from crowdwise.core import progress

    context.with_resource(progress.shown())


def main() -> None:
    """Run the command. Bad input exits 2 with one message."""
    # Imports make many lasting objects, which are not worth searching for cycles, often or at the end.
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        typer.echo(f"Error: {place}{error.strerror or error}", err=True)
        sys.exit(2)
