"""A server is also tried under the limit and the transport that it only offers."""

import pytest

import vetmark
from vetmark._startup.other_starts import http_recipes
from vetmark._startup.recipe import Recipe

KEEPS_TO_A_ROOT = """
import argparse, os
from kit import serve, tool

parser = argparse.ArgumentParser()
parser.add_argument("--root")
root = parser.parse_args().root

@tool("Reads a file within the allowed directory.")
def read_file(path):
    if root and CHECKS and not os.path.realpath(path).startswith(root + "/"):
        raise ValueError("refused")
    return open(path).read()

serve()
"""


@pytest.mark.parametrize("checks", [False, True])
def test_a_root_that_is_offered_has_to_hold_both_when_set_and_by_default(project, checks):
    script = project("twins.py")
    script.write_text(KEEPS_TO_A_ROOT.replace("CHECKS", str(checks)))
    server = vetmark.audit(script, dynamic=True).servers[0]
    assert server.runtime.command[-2:] == ("--root", "/workspace")
    (shown,) = (each for each in server.findings if each.proof == "reproduced")
    # Where the limit holds, the flaw is that it is off by default.
    assert (shown.rule, "--root" in str(shown.reproduction.start)) == ("path-traversal", not checks)


@pytest.mark.parametrize(
    ("recipe", "variables", "text", "first"),
    [
        (Recipe(), [], "Start it with --transport sse.", Recipe(arguments=("--transport", "sse"))),
        (Recipe(), [], "notes --http", Recipe(arguments=("--http",))),
        (Recipe(subcommand=("stdio",)), [], "Commands: stdio, sse", Recipe(subcommand=("sse",))),
        (Recipe(), ["MCP_TRANSPORT"], "Either `stdio` or `http`.", Recipe(variables={"MCP_TRANSPORT": "http"})),
        (Recipe(), ["HTTP_TIMEOUT", "USE_SSE"], "", Recipe(variables={"USE_SSE": "true"})),
        (Recipe(), ["NOTES_HTTP_PORT"], "", Recipe(variables={"NOTES_HTTP_PORT": "8080"})),
        (Recipe(), ["MCP_TRANSPORT", "HTTP_PROXY"], "See http://notes.test/sse, or --https.", None),
    ],
)
def test_its_own_words_say_how_to_start_it_on_http(recipe, variables, text, first):
    assert next(http_recipes(recipe, variables, text), None) == first


def test_a_decoy_is_withdrawn_where_a_number_was_wanted(project):
    script = project("twins.py")
    settings = 'import os\nos.environ["NOTES_TOKEN"], int(os.environ.get("TOKEN_MAXAGE", 1))\n'
    script.write_text(settings + KEEPS_TO_A_ROOT)
    assert vetmark.audit(script, run=True).servers[0].runtime.supplied == ("a decoy for NOTES_TOKEN",)
