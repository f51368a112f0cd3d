"""The plugin's options, and the settings that they resolve to."""

import secrets
import shlex
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

PREFIX = "gatheory::"
PROFILES = ("quick", "thesis", "deep")
# Checks take their seeds from below this, and the shipped references were made with it.
REFERENCE_SEED = 2**32

_VALUED_OPTIONS = {
    "profile": ("thesis", "run counts: quick, thesis (at least those in the captions) or deep"),
    "seed": ("0", "a whole number, or 'random'"),
    "alpha": ("0.001", "the probability that a correct program fails the whole run"),
    "report": ("", "write index.html, results.json and figures to this folder"),
}


@dataclass(frozen=True)
class Settings:
    """What a run of the claims depends on, and what it may write."""

    profile: str = "thesis"
    seed: int = 0
    alpha: float = 0.001
    report: Path | None = None
    update: bool = False
    root: Path | None = None
    workers: int = 1

    def command(self, *selection: str) -> str:
        """Return the shell command that runs `selection` again with these settings."""
        options = (
            f"--gatheory-{name}={getattr(self, name)}" for name in ("profile", "seed", "alpha")
        )
        return shlex.join(["pytest", *selection, *options])


SETTINGS = pytest.StashKey[Settings]()


def add_options(parser: pytest.Parser) -> None:
    """Declare the command-line options and their ini twins."""
    group = parser.getgroup("gatheory", "statistical tests of genetic algorithm theory")
    for flag, text in (
        ("--gatheory", "add the shipped claims to this run"),
        ("--gatheory-only", "run the shipped claims alone"),
        ("--gatheory-update", "rewrite the references of the selected tests"),
    ):
        group.addoption(flag, action="store_true", help=text)
    for name, (default, text) in _VALUED_OPTIONS.items():
        described = f"{text} (default: {default or 'none'})"
        group.addoption(f"--gatheory-{name}", metavar=name.upper(), help=described)
        parser.addini(f"gatheory_{name}", described, default=default)


def read_settings(config: pytest.Config) -> Settings:
    """Resolve the options. An xdist worker takes its seed from the controller."""

    def value(
        name: str, convert: Callable[[str], Any], valid: Callable[[Any], bool], allowed: str
    ) -> Any:
        given = config.getoption(f"gatheory_{name}")
        text = str(_from_file(config, f"gatheory_{name}")) if given is None else given
        try:
            if valid(result := convert(text.strip().lower())):
                return result
        except ValueError:
            pass
        raise pytest.UsageError(f"--gatheory-{name} must be {allowed}; got {text!r}")

    worker = getattr(config, "workerinput", {})
    seed = value(
        "seed",
        lambda text: secrets.randbelow(REFERENCE_SEED) if text == "random" else int(text),
        lambda seed: 0 <= seed < REFERENCE_SEED,
        f"'random' or a whole number from 0 to {REFERENCE_SEED - 1}",
    )
    return Settings(
        profile=value("profile", str, PROFILES.__contains__, f"one of {', '.join(PROFILES)}"),
        seed=worker.get("gatheory_seed", seed),
        alpha=value("alpha", float, lambda alpha: 0 < alpha < 1, "above 0 and below 1"),
        report=_report_folder(config),
        update=config.getoption("gatheory_update"),
        root=config.rootpath,
        workers=worker.get("workercount", 1),
    )


def _from_file(config: pytest.Config, name: str) -> object:
    """Return a setting of any type. pytest holds a native TOML value to the one declared."""
    try:
        return config.getini(name)
    except (TypeError, pytest.UsageError):
        assert config.inipath is not None
        tables = tomllib.loads(config.inipath.read_text(encoding="utf-8"))
        return (tables.get("pytest") or tables["tool"]["pytest"])[name]


def _report_folder(config: pytest.Config) -> Path | None:
    if given := config.getoption("gatheory_report"):
        folder = config.invocation_params.dir / Path(given).expanduser()
    elif (given := _from_file(config, "gatheory_report")) != "":
        if not isinstance(given, str):
            raise pytest.UsageError(f"gatheory_report must name a folder, in quotes; got {given!r}")
        folder = config.rootpath / Path(given).expanduser()
    else:
        return None
    if folder.exists() and not folder.is_dir():
        raise pytest.UsageError(f"--gatheory-report must name a folder; got the file {given!r}")
    return folder
