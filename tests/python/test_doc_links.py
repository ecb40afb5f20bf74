"""Links between the pages lead to a file, and to a heading in it."""

import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
PAGES = sorted(page for glob in ("*.md", "*/*.md") for page in PROJECT.glob(glob))
PAGES = [page for page in PAGES if not page.parent.name.startswith((".", "bazel-"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """The file and the heading of each link that stays in this repository."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]

    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {file for file, _ in links(PROJECT / "README.md")}

    assert set(PROJECT.glob("docs/*.md")) - linked == set()


def test_the_pages_that_the_code_names_exist():
    folders = ("app", "rules", "runtime", "third_party", "toolchains", "tools")
    suffixes = (".bazel", ".bzl", ".cc", ".h", ".py", ".toml")
    files = [f for x in folders for f in (PROJECT / x).rglob("*") if f.suffix in suffixes]
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text())}

    assert "docs/model.md" in named
    assert [name for name in named if not (PROJECT / name).exists()] == []


@pytest.mark.parametrize("name", ["app.c", "app.cc"])
def test_the_programs_on_the_page_of_the_c_api_are_those_that_a_test_runs(name):
    program = (PROJECT / "tests/e2e/cmake_project" / name).read_text()

    assert program in (PROJECT / "docs/c-api.md").read_text()
