"""The `spinsweep` command. Each command imports what it needs when it runs, so `--help` is instant."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from spinsweep.errors import InputError, Interrupted, RunError


def main() -> None:
    def command() -> None:
        from spinsweep.cli.commands import app

        app(prog_name="spinsweep")

    exit_after(command)


def exit_after(command: Callable[[], object]) -> NoReturn:
    """Run a command, and end the process with its status and at most one message."""
    gc.set_threshold(50_000)  # imports make a great many objects, and almost no garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status, message = 0, ""
    try:
        command()
    except (InputError, RunError) as error:
        status, message = 2 if isinstance(error, InputError) else 1, f"error: {error}"
    except MemoryError:
        status, message = 1, "error: this machine ran out of memory"
    except BaseException as error:
        if interruption := _interruption(error):
            said = interruption if isinstance(interruption, Interrupted) else "run the same command again"
            status, message = 130, f"interrupted: {said}"
        elif isinstance(error, SystemExit):
            status = error.code if isinstance(error.code, int) else 0
        else:
            raise
    with suppress(OSError):
        sys.stdout.flush()
    with suppress(OSError):
        print(message, end="\n" * bool(message), file=sys.stderr, flush=True)
    os._exit(status)  # all is saved, so wait neither for a thread that compiles nor for modules to unload


def _interruption(error: BaseException | None) -> BaseException | None:
    """The Ctrl-C behind an error, if any: Typer turns it into an exit, and some imports into failures."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error
