import re

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from vetmark._render import markup
from vetmark._render.markdown import render_markdown

PARSER = MarkdownIt("gfm-like")
PIECES = [
    *"`\\|*_#>-+=.:()[]!<&~$'\" \n\t\u202e", "```", "~~~", "    ", "1", "word", "@someone", "#12", ":smile:", "&#64;x",
    "https://x.test", "www.x.test", "example.com", "a@x.test", "[a](//x.test)", "![a](b)", "<img src=x>", "<!--",
]  # fmt: skip
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip)


def blocks(markdown):
    return [token.type for token in PARSER.parse(markdown)]


def assert_inert(markdown, allowed):
    for token in (child for block in PARSER.parse(markdown) for child in block.children or ()):
        assert token.type in allowed, markdown
        assert token.type != "text" or not re.search(r"@\w|(?<!&)#\d|:smile:|://", token.content), markdown


@settings(max_examples=1500)
@given(hostile)
def test_a_line_of_any_text_is_one_paragraph_of_text(words):
    line = markup.text(words)
    assert blocks(line) == ["paragraph_open", "inline", "paragraph_close"], line
    assert_inert(line, {"text", "code_inline"})


@settings(max_examples=25)
@given(hostile)
@example("\n".join(PIECES))
def test_no_text_changes_the_reports_structure(report_of, words):
    markdown = render_markdown(report_of(words))
    assert blocks(markdown) == blocks(render_markdown(report_of("word")))
    assert_inert(markdown, {"text", "code_inline", "strong_open", "strong_close", "em_open", "em_close"})


def test_ordinary_sentences_read_as_they_were_written():
    assert markup.text("`title` chooses the file (see `a b`).") == "`title` chooses the file (see `a b`)."
    assert markup.text("passed to git_add()") == "passed to `git_add()`"
    assert markup.text("Ask @someone, at www.x.test.") == "Ask `@someone`, at `www.x.test`."


def test_it_leads_with_verdict_and_coverage_and_says_what_it_cut(report_of):
    report = report_of("word " * 500)
    markdown = render_markdown(report)
    assert re.findall("^## (.+)", markdown, re.M)[:5] == ["Coverage", "Findings", "Accepted findings", "Leads", "Flows"]
    assert "500 more characters with `--verbose`" in markdown
    assert "--verbose" not in render_markdown(report, verbose=True)
