"""Where a store's bytes live: a folder whose files are replaced atomically, or memory."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from spinsweep.errors import RunError

Put = Callable[[str, bytes], None]


class Folder:
    """Files by key. Writing needs `scratch`, a folder that exists only while the lock is held."""

    def __init__(self, path: Path, scratch: Path | None = None) -> None:
        self.path = path
        self._scratch = scratch

    def describe(self, key: str) -> str:
        return str(self.path / key)

    def read(self, key: str) -> bytes | None:
        try:
            return (self.path / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise RunError(f"cannot read {self.describe(key)}: {error.strerror}") from error

    def names(self, key: str) -> list[str]:
        folder = self.path / key
        return sorted(entry.name for entry in folder.iterdir()) if folder.is_dir() else []

    @contextmanager
    def batch(self, *, durable: bool = True) -> Iterator[Put]:
        """Gives `put(key, data)`. On leaving, each file is replaced in one step.

        A durable batch then survives a power cut. Its files are flushed together, which is much
        quicker than one by one.
        """
        staged: dict[Path, str] = {}

        def put(key: str, data: bytes) -> None:
            partial = scratch / f"{len(staged)}.partial"
            staged[partial] = key
            partial.write_bytes(data)

        with self._changing() as scratch:
            try:
                yield put
                if durable:
                    _together(_sync_file, staged)
                for partial, key in staged.items():
                    (self.path / key).parent.mkdir(parents=True, exist_ok=True)
                    partial.replace(self.path / key)
            except BaseException:
                for partial in staged:
                    with suppress(OSError):
                        partial.unlink()
                raise
            if durable:
                folders = {parent for key in staged.values() for parent in Path(key).parents}
                _together(sync_folder, [self.path / folder for folder in folders])

    def remove(self, key: str) -> None:
        """Remove a file or a folder, if it is there."""
        target = self.path / key
        with self._changing() as scratch:
            if target.exists():
                removed = target.replace(scratch / "removed")
                shutil.rmtree(removed) if removed.is_dir() else removed.unlink()

    @contextmanager
    def _changing(self) -> Iterator[Path]:
        # Every change is a rename through `scratch`, so a writer that lost the lock can make none.
        if self._scratch is None:
            raise ValueError(f"{self.path} is open for reading only")
        try:
            yield self._scratch
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not self._scratch.exists():
                raise RunError(
                    f"this run no longer holds the lock of {self.path}: "
                    "another run took the store over, or it was moved or deleted"
                ) from error
            raise write_failure(self.path, error) from error


class Memory:
    """The same interface over a dictionary."""

    path = None

    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}

    def describe(self, key: str) -> str:
        return f"{key} (in memory)"

    def read(self, key: str) -> bytes | None:
        return self._files.get(key)

    def names(self, key: str) -> list[str]:
        inside = (name.removeprefix(f"{key}/") for name in list(self._files) if name.startswith(f"{key}/"))
        return sorted({name.partition("/")[0] for name in inside})

    @contextmanager
    def batch(self, *, durable: bool = True) -> Iterator[Put]:
        yield self._files.__setitem__

    def remove(self, key: str) -> None:
        self._files.pop(key, None)


Files = Folder | Memory


def _together(flush: Callable[[Path], None], paths: Iterable[Path]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(flush, paths))


def _sync_file(path: Path) -> None:
    with path.open("r+b", buffering=0) as file:
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Flush a folder's entries, where the system can: Windows and some network mounts refuse."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
            raise


def write_failure(store: Path, error: OSError) -> RunError:
    full = {errno.ENOSPC: "the disk is full", errno.EDQUOT: "the disk quota is used up"}.get(error.errno or 0)
    return RunError(
        f"cannot write to {store}: {full or error.strerror or error}. The chains stored so far are intact; "
        f"{'free some space' if full else 'put that right'} and run the same command again to resume"
    )
