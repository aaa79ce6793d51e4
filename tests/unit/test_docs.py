"""The manual's links lead somewhere, and the README lists every page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    """The text without code blocks, where a `# comment` would pass for a heading."""
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """The anchors that GitHub gives to the headings."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# Is `it` up?\n```sh\n# comment\n```\n"
        "[a](#is-it-up) [b](page.md#is-it-up) [c](gone.md) [d](page.md#gone) [e](#comment)\n"
    )
    assert broken_links(page) == ["gone.md", "page.md#gone", "#comment"]


def test_the_readme_table_lists_every_page_once():
    listed = re.findall(r"^\| \[[^]]+\]\(docs/([^)#]+)\) \|", prose(README), re.M)
    assert listed and sorted(listed) == [page.name for page in PAGES]


def test_the_architecture_page_names_only_files_that_exist():
    named = re.findall(r"`(\w+/[\w/.]*)`", prose(ROOT / "docs" / "architecture.md"))
    bases = (ROOT, ROOT / "federation", ROOT / "federation" / "sync")
    assert named and [p for p in named if not any((base / p).exists() for base in bases)] == []
