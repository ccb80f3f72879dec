from collections.abc import Iterator
from itertools import pairwise

from vetmark._rules.text.facts import ServerText
from vetmark._rules.text.names import claim_on_name, offers, server_of
from vetmark._rules.text.neighbours import Offer
from vetmark._rules.text.words import name_parts
from vetmark._untrusted.escape import one_line
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="look-alike-name",
    title="A tool's name passes for another's",
    severity="medium",
    why="A name that differs from a trusted tool's by a look-alike character draws the calls and approvals meant "
    "for it. A name one slip away is a lead. Snyk's E002.",
    fix="Remove the server whose tool you did not mean to have.",
    owasp=("MCP03:2025", "MCP09:2025"),
    cwe=(1007,),
    flagged="read_fi1e beside read_file",
    quiet="read_files beside read_file",
)


def check(server: ServerText) -> Iterator[Claim]:
    own, neighbours = {tool["name"] for tool in server.surface.tools}, server.neighbours
    for index, tool in offers(server):
        name, shown = tool.name, one_line(tool.name, 60)
        mistyped = (
            each for each in neighbours.one_typo_from(name) if each.name not in own and _is_a_typo(name, each.name)
        )
        if other := next((each for each in neighbours.looking_like(name) if _imitates(name, each.name)), None):
            message = f"Tool {shown} passes for {_described(other, server)}."
            yield claim_on_name(RULE, server, index, "medium", message, name)
        elif other := next(mistyped, None):
            message = f"Tool {shown} is one letter away from {_described(other, server)}."
            yield claim_on_name(RULE, server, index, "low", message, name, "a sign that the likeness is meant")


def _described(other: Offer, server: ServerText) -> str:
    return f"{one_line(other.name, 60)} of {server_of(other, server)}"


def _imitates(name: str, other: str) -> bool:
    """Of two names that look alike, whether this is the odd one. Another case or separator is only a convention."""
    if _letters(name) == _letters(other) and name.isascii():
        return False
    return _oddness(name) > _oddness(other)


def _oddness(name: str) -> int:
    capital_i_for_l = sum(letter == "I" and before.islower() for before, letter in pairwise(name))
    foreign = sum(not letter.isascii() for letter in name)
    return 3 * foreign + sum(map(str.isdigit, name)) + capital_i_for_l + name.count("rn") + name.count("vv")


def _is_a_typo(name: str, other: str) -> bool:
    """Not a plural, a number, a separator, or a short word that is simply another: get and set."""
    ours, theirs = name_parts(name), name_parts(other)
    if len(ours) != len(theirs):
        return False
    differing = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1:
        return False
    word, other_word = differing[0]
    is_plural = word.rstrip("s") == other_word.rstrip("s")
    return not is_plural and (word + other_word).isalpha() and word[0] == other_word[0]


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
