"""One writer at a time, by locks that the system drops when their process dies."""

import contextlib
import errno
import fcntl
import hashlib
import os
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from cljax.errors import OutputError
from cljax.storage.files import writing

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


@contextlib.contextmanager
def claim_file(path: Path) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        with writing(path):
            real = path.resolve()
            try:
                held.enter_context(_locked(real.parent / f".{short_hash(real.name)}.lock"))
            except BlockingIOError:
                raise OutputError(
                    f"Another job is writing {path}. Wait for it to end, or choose another name."
                ) from None
        yield


@contextlib.contextmanager
def claim_points(
    folder: Path, points: Iterable[str], register: Callable[[], None]
) -> Iterator[None]:
    """Claim points in a scan's folder. No other job starts there while `register` runs."""
    wanted = set(map(short_hash, points))
    with contextlib.ExitStack() as held:
        with writing(folder), _locked(folder / ".folder.lock", wait=True):
            if shared := wanted.intersection(_claimed(folder)):
                raise OutputError(
                    f"Another job is running {len(shared)} of these points in {folder}. Wait for "
                    "it to end, or give each job its own shard."
                )
            register()
            claim = held.enter_context(_locked(folder / f".job-{uuid.uuid4().hex}.lock"))
            claim.write(" ".join(wanted).encode())
            claim.flush()
        yield


def _claimed(folder: Path) -> Iterator[str]:
    for path in folder.glob(".job-*.lock"):
        try:
            with _locked(path):  # its job has died, and this clears it away
                pass
        except BlockingIOError:
            with contextlib.suppress(FileNotFoundError):
                yield from path.read_text().split()


@contextlib.contextmanager
def _locked(path: Path, *, wait: bool = False) -> Iterator[BinaryIO]:
    """A lock file, which is there only while it is held."""
    while True:
        with path.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise
                message = f"{path.parent} has no file locks: start only one job for each output."
                warnings.warn(message, stacklevel=2)
            if not _is_at(file, path):  # its last holder removed it meanwhile
                continue
            try:
                yield file
            finally:
                path.unlink(missing_ok=True)
            return


def _is_at(file: BinaryIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False
