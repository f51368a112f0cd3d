"""Replace a file whole or not at all."""

import os
import stat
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
        if (stream := _stream(Path(path))) is None:
            _replace(Path(os.path.realpath(path)), data)
        else:
            with open(stream, "ab", closefd=isinstance(stream, Path)) as file:
                file.write(data)
    except OSError as error:
        raise GatheoryError(f"cannot write {path}: {error.strerror}") from None


def _stream(path: Path) -> Path | int | None:
    """Return the pipe, device or open descriptor that a path names, or None for a plain file."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # This also refuses a loop of links.
            return path
    except FileNotFoundError:
        return None
    # /dev/stdout may lead to a plain file, but that belongs to whoever opened it.
    while path.parent.resolve() != Path("/dev/fd").resolve():
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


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
