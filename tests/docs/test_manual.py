"""What the README and the manual name is there."""

import functools
import re
import runpy
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt
from support.cli import vetmark

from vetmark._cli import main

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
GENERATED = runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"]
FLAG = re.compile(r"(?<![\w=-])--[a-z][\w-]*+(?!=)")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@functools.cache
def blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def inline(page, *kinds):
    return [token for block in blocks(page) for token in block.children or () if token.type in kinds]


def anchors(page):
    """As GitHub makes them."""
    seen = Counter()
    for opening, heading in zip(blocks(page), blocks(page)[1:], strict=False):
        if opening.type == "heading_open":
            words = "".join(token.content for token in heading.children)
            slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links(page):
    for token in inline(page, "link_open", "image"):
        url = urlsplit(token.attrs.get("href") or token.attrs["src"])
        if not url.scheme:
            yield (page.parent / unquote(url.path)).resolve() if url.path else page, url.fragment


def snippets(page):
    """Each line of a shell block, and each piece of inline code."""
    scripts = (each.content for each in blocks(page) if each.type == "fence" and each.info in ("", "sh", "console"))
    lines = [line for script in scripts for line in script.replace("\\\n", " ").splitlines()]
    return lines + [token.content for token in inline(page, "code_inline")]


def commands(command=main):
    yield command
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name))


def flags_of(command):
    return {"--help", *(flag for each in command.params for flag in each.opts)}


def unknown_in(snippet):
    """The words of a Vetmark command line that its help would not list."""
    unquoted = re.sub(r"\"[^\"$]*\"|'[^']*'|\s#.*", " X", snippet)
    for line in re.findall(r"(?:^|[\s(]|bin/)vetmark (?!:)([^|;&>)]*)", unquoted):
        words, command = line.partition(" -- ")[0].split(), main
        while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z-]+", words[0]) and words[0][0] != "-":
            if not (command := command.get_command(None, words[0])):
                yield words[0]
            words.pop(0)
        if command:
            known = {flag for each in commands(command) for flag in flags_of(each)}
            yield from (flag for word in words if (flag := word.split("=")[0]).startswith("--") and flag not in known)


@pytest.fixture(scope="module")
def code():
    files = (each for folder in ("src", "action", "benchmarks", "fuzz", "tests") for each in (ROOT / folder).rglob("*"))
    return "".join(each.read_text("utf-8") for each in files if each.suffix in (".py", ".toml"))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    assert [(path, at) for path, at in links(page) if not path.exists() or (at and at not in anchors(path))] == []


def test_pages_that_the_code_names_exist():
    folders = ("src", "action", "benchmarks", "examples", "fuzz", "training")
    files = (each for folder in folders for each in (ROOT / folder).rglob("*") if each.suffix in (".py", ".NOTICE"))
    named = {name for each in files for name in re.findall(r"(?<![\w/])docs/[\w-]+\.md", each.read_text("utf-8"))}
    assert named
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(README)}


@each_page
def test_command_lines_name_real_commands_and_their_own_flags(page):
    assert [(word, snippet) for snippet in snippets(page) for word in unknown_in(snippet)] == []


def test_a_stale_command_line_would_be_noticed():
    stale = "vetmark case opne x; .venv/bin/vetmark pin --fail-on low --fix -- --its-own"
    assert list(unknown_in(stale)) == ["opne", "--fail-on"]


@each_page
def test_a_flag_or_variable_that_stands_alone_is_known_to_the_code(page, code):
    """Other programs' flags count, where the code names them."""
    alone = [each for each in snippets(page) if each.startswith("--")]
    names = {*FLAG.findall(" ".join(alone)), *re.findall(r"\bVETMARK_[A-Z_]+", page.read_text("utf-8"))}
    assert {name for name in names if not re.search(rf"{name}(?![a-z-])", code)} == set()


@each_page
def test_files_of_the_project_that_are_named_exist(page):
    paths = re.findall(
        r"(?<![\w/.-])(?:src|tests|docs|examples|benchmarks|fuzz|training)/[\w./-]*", " ".join(snippets(page))
    )
    modules = re.findall(r"python -m ((?:benchmarks|fuzz|training)[\w.]*)", " ".join(snippets(page)))
    missing = [path for path in paths if not (ROOT / path).exists()]
    assert missing + [each for each in modules if not list(ROOT.glob(f"{each.replace('.', '/')}*"))] == []


@pytest.mark.parametrize("name", GENERATED)
def test_generated_pages_are_current(name):
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == GENERATED[name](), "run: python docs/generate.py"


def test_the_readme_shows_what_its_command_prints():
    script, shown = (next(each.content for each in blocks(README) if each.info == kind) for kind in ("sh", "text"))
    printed = vetmark(*script.rpartition("vetmark ")[2].split()).stdout.splitlines()
    assert [line for line in shown.splitlines() if line not in printed] == []
