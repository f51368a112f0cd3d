"""Replace a file whole or not at all."""

import os
import uuid
from pathlib import Path

from gatheory.model.errors import GatheoryError


def write_atomically(
    path: str | os.PathLike[str], content: str | bytes, *, make_folder: bool = False
) -> None:
    """Write beside `path` and rename, so that a kill or a full disk leaves the old file whole."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if make_folder:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # A pipe or a device must be written to, not replaced.
        else:
            _replace(Path(path).resolve(), data)
    except OSError as error:
        raise GatheoryError(f"cannot write {path}: {error.strerror}") from None


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
