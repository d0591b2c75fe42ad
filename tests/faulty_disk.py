"""A disk that fails at a chosen step."""

import errno
import itertools
import os
from pathlib import Path

from spinsweep.errors import RunError

STEPS = [
    (os, "fsync"),
    *((Path, name) for name in ("mkdir", "write_bytes", "write_text", "replace", "rename")),
]


class Disk:
    """Counts the steps that write. Step `failing` and all later ones raise `error`."""

    def __init__(self, monkeypatch):
        self.arm(None)
        monkeypatch.setattr(os, "fsync", lambda file: None)  # only a power cut could tell
        for owner, name in STEPS:
            monkeypatch.setattr(owner, name, self._wrap(name, getattr(owner, name)))

    def arm(self, failing, error=None):
        self.failing, self.error, self.steps, self.failed = failing, error, itertools.count(), False

    def fills_during(self, step, work):
        """Whether `work` gets as far as `step`, where the disk fills. If so, it must say what happened."""
        self.arm(step, full())
        try:
            work()
            message = ""
        except RunError as error:
            message = str(error)
        filled = self.failed
        self.arm(None)
        assert ("the disk is full" in message) if filled else not message
        return filled

    def _wrap(self, name, step):
        def wrapped(*args, **options):
            needless = name == "mkdir" and args[0].is_dir()
            if self.failing is not None and not needless and next(self.steps) >= self.failing:
                self.failed = True
                if name == "write_bytes":
                    step(args[0], args[1][: len(args[1]) // 2])
                raise self.error
            return step(*args, **options)

        return wrapped


def full():
    return OSError(errno.ENOSPC, "No space left on device")
