"""Turn a figure into a file, or into a picture in a notebook."""

import io
import os
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from gatheory.model.errors import GatheoryError, unknown
from gatheory.model.files import write_atomically

_FORMATS = ("png", "pdf", "svg")


class NotebookFigure(Figure):
    """Shows itself in a notebook without pyplot, which would keep every figure alive."""

    def _repr_png_(self) -> bytes:
        return render(self, "png")


def render(figure: Figure, file_format: str) -> bytes:
    """Return a figure's file, the same bytes every time."""
    buffer = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    with mpl.rc_context({"svg.hashsalt": "gatheory"}):
        figure.savefig(buffer, format=file_format, dpi=130, metadata=undated)
    return buffer.getvalue()


def format_of(path: str | os.PathLike[str]) -> str:
    """Return the picture format that a file name asks for."""
    file_format = Path(path).suffix.lower().removeprefix(".")
    if file_format not in _FORMATS:
        raise GatheoryError(f"{path}: {unknown('picture format', file_format, _FORMATS)}")
    return file_format


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure atomically, in the format that its name asks for."""
    write_atomically(path, render(figure, format_of(path)))
