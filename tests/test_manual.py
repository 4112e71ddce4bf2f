"""The manual's examples run, and its listings and links are current."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, command):
    namespace = {"__name__": "manual"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        for line in re.findall(r"^tdlab (.*)", code, re.M) if language == "sh" else ():
            status, _, errors = command(*shlex.split(line, comments=True))
            assert status == 0, errors


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda it: it.name)
def test_the_example_scripts_run(script):
    done = subprocess.run([sys.executable, script], capture_output=True)
    assert done.returncode == 0 and done.stdout, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
            ]


def test_the_listings_are_the_source():
    made = runpy.run_path(str(ROOT / "docs/make_rules.py"))["page"]()
    assert made == (ROOT / "docs/rules.md").read_text("utf-8"), "run python docs/make_rules.py"
    example = (ROOT / "examples/own_rule.py").read_text("utf-8")
    rule = example[example.index("@tdlab") : example.index("if __name__")]
    assert rule in (ROOT / "docs/extending.md").read_text("utf-8")
