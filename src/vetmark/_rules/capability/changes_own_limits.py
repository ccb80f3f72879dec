"""Tools that can loosen the limits of their own server."""

from collections.abc import Iterator

from vetmark._rules.capability.facts import Tools
from vetmark._rules.capability.quotes import quote_word
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="changes-own-limits",
    title="A tool can change its own server's limits",
    severity="low",
    why="A list of allowed folders or blocked commands protects nothing from a model that can rewrite it. One "
    "injected instruction lifts the limit, and the next uses the rest of the server.",
    fix="Turn this tool off or confirm each call, and set the limits outside the server, such as in a sandbox.",
    owasp=("MCP02:2025",),
    cwe=(15,),
    flagged="`set_option`: Changes a setting, such as the allowed directories",
    quiet="`set_option`: Changes a setting, such as the colour theme",
)


def check(tools: Tools) -> Iterator[Claim]:
    surface = tools.surface
    for tool in tools.profiles:
        if tool.limit_word:
            quote = quote_word(surface, tool, tool.limit_word, "names the limit that it changes")
            yield Claim(
                rule=RULE,
                message="The model can change this server's own limits, so they do not hold against injected text.",
                cause=tool.name,
                evidence=(quote,),
                location=quote.location,
                tools=(tool.name,),
            )
