"""Run each page's Python blocks in order. A text block right after one must be its output."""

import re
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?<!-->\n)```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        exec(block[1], namespace)
        printed = capsys.readouterr().out
        if block[2] is not None:
            assert printed.split() == block[2].split()
    pyplot.close("all")
