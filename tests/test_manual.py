"""Run the examples of the README and the manual, as a newcomer would paste them."""

import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    blocks = re.findall(r"^```([^\n]*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return "\n".join(code for tag, code in blocks if tag == language)


@pytest.mark.parametrize(
    "page", [x for x in PAGES if examples(x, "sh") or examples(x, "python")], ids=lambda x: x.name
)
def test_examples_run(page, tmp_path):
    shutil.copytree(files("juryrank") / "example", tmp_path, dirs_exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, interpreter in {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}.items():
        run = subprocess.run(
            [*interpreter, examples(page, language)],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
        assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
