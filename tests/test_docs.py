"""The manual's snippets run, its links lead somewhere, and it lists every setting."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dynascope_jobs.settings import Settings

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
RUNNABLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(PROJECT))


@pytest.mark.parametrize("page", [p for p in PAGES if RUNNABLE.search(p.read_text())], ids=name)
def test_the_snippets_run_in_order(page, service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("MPLBACKEND", "Agg")
    namespace = {"__name__": "snippet"}
    text = page.read_text().replace("http://127.0.0.1:8000", service.url)
    for language, code in RUNNABLE.findall(text):
        if language == "python":
            exec(compile(code, name(page), "exec"), namespace)
        else:
            ended = subprocess.run(["bash", "-eo", "pipefail", "-c", code], capture_output=True)
            assert ended.returncode == 0, (code, ended.stderr.decode())


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_setting_is_listed():
    listed = re.findall(r"^\| `DYNASCOPE_(\w+)`", (PROJECT / "docs/settings.md").read_text(), re.M)
    assert {setting.lower() for setting in listed} == set(Settings.model_fields)
