"""The report's folder may hold other files. Replace and remove only what a report put there."""

import re
from pathlib import Path

from gatheory.model.errors import GatheoryError
from gatheory.model.files import write_atomically

# Each file that could be someone else's, and what every release writes near its start.
_SIGNATURES = {
    "index.html": re.compile(rb"<title>gatheory report</title>"),
    "results.json": re.compile(rb'"versions":\s*\{[^}]*"pytest-gatheory"'),
}
_FIGURE = re.compile(rb'"(?:figure|data)":\s*"(figures/[\w-]+\.(?:svg|csv))"')


def require_ours(folder: Path) -> None:
    """Refuse a folder in which a report would replace someone else's file."""
    for name, signature in _SIGNATURES.items():
        if (folder / name).exists() and not signature.search(_read(folder / name)[:2000]):
            raise GatheoryError(
                f"--gatheory-report would replace {folder / name}, which is not part of a "
                f"gatheory report; name another folder, such as {folder / 'gatheory'}"
            )


def replace_report(folder: Path, files: dict[str, bytes]) -> None:
    """Write each file atomically and in order, then remove the old report's other figures."""
    require_ours(folder)
    listing = folder / "results.json"
    old = {name.decode() for name in _FIGURE.findall(_read(listing))} if listing.exists() else set()
    for name, content in files.items():
        write_atomically(folder / name, content, make_folder=True)
    for name in old - files.keys():
        try:
            (folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise GatheoryError(f"cannot remove {folder / name}: {error.strerror}") from None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise GatheoryError(f"cannot read {path}: {error.strerror}") from None
