"""The `spinsweep` command. Each command imports what it needs when it runs, so `--help` is instant."""

import gc
import os
import signal
import sys
from contextlib import suppress

from spinsweep.errors import InputError, Interrupted, RunError


def main() -> None:
    from spinsweep.cli.commands import app

    gc.set_threshold(50_000)  # imports make a great many objects, and almost no garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status, message = 0, ""
    try:
        app(prog_name="spinsweep")
    except SystemExit as request:
        status = request.code if isinstance(request.code, int) else 0
    except (InputError, RunError) as error:
        status, message = 2 if isinstance(error, InputError) else 1, f"error: {error}"
    except MemoryError:
        status, message = 1, "error: this machine ran out of memory"
    except Interrupted as error:
        status, message = 130, f"interrupted: {error}"
    with suppress(OSError):
        sys.stdout.flush()
    if message:
        print(message, file=sys.stderr, flush=True)
    os._exit(status)  # all is saved, so wait neither for a thread that compiles nor for modules to unload
