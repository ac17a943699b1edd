"""Every example in the docs runs."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest

import rosenblatt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCES = Path(rosenblatt.__file__).parent


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    namespace = {"__name__": "example"}
    for block in blocks(page):
        if block.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(block, namespace, page.name, None, 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            namespace |= example.globs
        else:
            exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize(
    "source",
    [path for path in sorted(SOURCES.rglob("*.py")) if ">>> " in path.read_text()],
    ids=lambda path: path.stem,
)
def test_docstring_examples(source):
    name = ".".join(source.relative_to(SOURCES.parent).with_suffix("").parts)
    failed, tried = doctest.testmod(import_module(name))
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
