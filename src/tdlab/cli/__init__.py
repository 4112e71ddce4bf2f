"""The `tdlab` command. Each subcommand parses, calls the library, and prints."""

import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from tdlab.base.errors import Error
from tdlab.cli import compare, evaluate, explain, figure, fit, listing, simulate, solve, train
from tdlab.cli.commands import add_command
from tdlab.cli.interrupts import exit_on_second_interrupt
from tdlab.cli.output import complain, say

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "train": train.train,
    "solve": solve.solve,
    "evaluate": evaluate.evaluate,
    "simulate": simulate.simulate,
    "compare": compare.compare,
    "explain": explain.explain,
    "fit": fit.fit,
    "figure": figure.figure,
    "list": listing.listing,
}
for name, command in _COMMANDS.items():
    add_command(app, name, command)


def _say_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"tdlab {version('tdlab')}")
        raise typer.Exit


@app.callback()
def _tdlab(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_say_version)
    ] = False,
) -> None:
    """Temporal-difference learning that you can check."""


def main() -> None:
    # Importing Numba makes many objects and no garbage, and each collection would visit them all.
    gc.set_threshold(500_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot hold every letter
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with exit_on_second_interrupt():
            app()
    except Error as error:
        complain(f"error: {error}")
        sys.exit(2)
    finally:
        gc.freeze()  # skips the collection at exit, for the same reason
