"""The manual is true: its examples run, and what it names exists."""

import pkgutil
import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

import gatheory as gt
import pytest_gatheory
from pytest_gatheory.catalogue import catalogue

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CLAIMS = {
    f"{topic}::{claim.name}": claim
    for topic, claims in catalogue().items()
    for claim in claims
    if claim.kind != "regression"
}


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", read(page), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, python, require, tmp_path):
    shutil.copy(ROOT / "docs/run.toml", tmp_path)
    namespace = {"__name__": page.stem}
    if page.name == "deap-guide.md":
        require("deap")
    for language, code in examples(page):
        if language == "console":
            for line in code.splitlines():
                done = python("-m", *shlex.split(line.removeprefix("$ ")))
                assert done.returncode == 0, done.stdout + done.stderr
        elif named := re.match(r"# (\w+\.py)\n", code):
            (tmp_path / named[1]).write_text(code, encoding="utf-8")
        else:
            if "distributed" in code:
                require("distributed")
            exec(compile(code, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^)]+)\)", read(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], link


def test_the_map_has_every_claim_and_only_real_functions():
    text = read("docs/thesis-map.md")
    assert set(re.findall(r"`(\w+::\w+)`", text)) == set(CLAIMS)
    for name in re.findall(r"`((?:model|sim|theory)\.[\w.]+)`", text):
        assert callable(pkgutil.resolve_name(f"gatheory.{name}"))
    figures = re.findall(r"^\| (\d)\.(\d) \|.*\| (.*) \|$", text, re.MULTILINE)
    assert len(figures) == 18
    assert all(f"fig{chapter}_{number}" in tests for chapter, number, tests in figures)


def test_every_correction_is_listed():
    table = read("docs/corrections.md").partition("\n## Not reproduced")[0]
    listed = set(re.findall(r"`gatheory::(\w+::\w+)`", table))
    assert listed == {name for name, claim in CLAIMS.items() if claim.kind == "correction"}


@pytest.mark.parametrize(
    ("module", "page"), [(gt, "api"), (gt.audit, "api-audit"), (pytest_gatheory, "api-plugin")]
)
def test_the_reference_has_every_public_name(module, page):
    documented = set(re.findall(r"`(\w+)[(`]", read(f"docs/{page}.md")))
    assert {name for name in module.__all__ if getattr(module, name)} <= documented


def test_versions_agree():
    assert f"\nversion: {gt.__version__}\n" in read("CITATION.cff")
    assert f"\n## {gt.__version__}\n" in read("CHANGELOG.md")


def test_the_oldest_environment_pins_the_declared_bounds():
    project = tomllib.loads(read("pyproject.toml"))["project"]
    extras = project["optional-dependencies"]
    declared = project["dependencies"] + [
        x for key in extras.keys() - {"all", "lint"} for x in extras[key]
    ]
    pins = {re.sub(r"\[.*\]", "", each).replace(">=", "==") for each in declared}
    assert pins <= set(read("constraints/oldest.txt").splitlines())


def test_each_fault_of_the_power_study_still_applies():
    for name, fault in runpy.run_path(str(ROOT / "studies/power.py"))["FAULTS"].items():
        assert read(f"gatheory/{fault['file']}").count(fault["old"]) == 1, name


def test_each_headline_claim_has_faults_of_its_own():
    faults = runpy.run_path(str(ROOT / "studies/power.py"))["FAULTS"].values()
    headlines = {name for name, claim in CLAIMS.items() if claim.headline}
    assert {fault["claim"] for fault in faults if "claim" in fault} == headlines


def test_the_test_extra_is_installed(require):
    """Tests that need it skip without it, which must not go unnoticed in CI."""
    assert require("hypothesis").settings().derandomize
