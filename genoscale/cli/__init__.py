"""The command line. Nothing here imports a numerical library until a command runs."""

import gc
import logging
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from genoscale import __version__, progress
from genoscale.cli.commands import COMMANDS
from genoscale.cli.terminal import printable, show
from genoscale.errors import GenoscaleError


class _Command(TyperCommand):
    """Refuses a second value for an option that takes one, where the parser would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [word.partition("=")[0] for word in args]
        for option in self.params:
            single = not option.multiple and not getattr(option, "is_flag", True)
            if single and sum(word in option.opts for word in words) > 1:
                hint = " Join queries with `and` or `or`." if option.name in ("where", "test") else ""
                raise GenoscaleError(f"{option.opts[0]} takes one value, but is given more than once.{hint}")
        return super().parse_args(ctx, args)


app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in COMMANDS:
    app.command(cls=_Command)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"genoscale {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Small, honest predictive models from genome count matrices too large for memory."""


class _Notes(logging.Handler):
    """Each note once; standard error is kept for warnings and errors."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.seen:
            self.seen.add(message)
            warning = record.levelno >= logging.WARNING
            show(f"Warning: {message}" if warning else message, warning)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # importing the numerical libraries would otherwise set off hundreds of collections
        gc.set_threshold(100_000)
        progress.always_say = True
    log, notes = logging.getLogger("genoscale"), _Notes()
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    try:
        app(arguments, prog_name="genoscale")
    except (GenoscaleError, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
    except MemoryError:
        sys.exit("Error: out of memory. Use fewer --workers, or a smaller --top.")
    finally:
        log.removeHandler(notes)
        if arguments is None:  # the process is ending, and need not search Numba's objects for cycles
            gc.freeze()
