"""The examples in the manual run, in order, in the folder that the demo writes."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from genoscale.api.demo import run_demo
from genoscale.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
pytestmark = pytest.mark.xdist_group("docs")


def examples(page):
    """Python blocks, and the genoscale commands of `sh` blocks. `console` blocks need the reader's own files."""
    for language, code in re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        if language == "python":
            yield code
        else:
            commands = [shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines()]
            yield from (words[1:] for words in commands if words[:1] == ["genoscale"])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    run_demo(folder := tmp_path_factory.mktemp("demo"))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples_run(page, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    names = {"__name__": "__main__"}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        else:
            with pytest.raises(SystemExit, match=r"^0$"):
                main(example)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
