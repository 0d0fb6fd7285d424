"""Writing that a crash cannot leave half done."""

import os
import tempfile
import uuid
from pathlib import Path

from cljax.errors import OutputError


def write_atomically(path: Path, content: bytes | memoryview, *, overwrite: bool) -> None:
    """Afterwards `path` holds all of `content` or, on any failure, what it held before."""
    if not overwrite and path.exists():
        raise OutputError(f"{path} exists already. Choose another name, or ask to overwrite it.")
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _cannot_write(path, error) from error


def check_writable(folder: Path) -> None:
    """Create `folder` and try it out, so that a run does not fail only at its end."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(2**16))
    except OSError as error:
        raise _cannot_write(folder, error) from error


def _cannot_write(path: Path, error: OSError) -> OutputError:
    return OutputError(
        f"Cannot write {path}: {error.strerror}. Free the space, or choose another place."
    )
