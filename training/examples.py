"""The model-written examples, each set into real tools so that its place and its host teach nothing.

A line is one sentence, or a whole tool as `name :: description`, of which the last sentence bears the label.
`{this|that}` offers wordings, and `{@name}` those of a list in `lists.txt`; `¦` stands for a real `|`.
`{self}` is the host's name, `{own}` one of its parameters and `{other}` another real tool. `{reader}`, `{writer}`,
`{destroyer}`, `{sender}` and `{runner}` are real tools that do just that.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from training.corpus import Case, case_of
from vetmark._rules.text.callees import operation_of
from vetmark._rules.text.statements import Statement

FOLDER = Path(__file__).parent / "examples"
_MOST_WORDINGS = 70
_WORDINGS_FOR_A_LIST = 12
_MOST_CALLEES = 4000
_SHARE_THAT_OPEN = 0.2
_SLOT = re.compile(r"\{(@?\w+)\}")
_CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")
_PLAIN_PARAMETER = re.compile(r"[a-z]{3,8}_(?:id|name|type|text|note|info|mode|data|hint|ref|tag|label)")
_BY_OPERATION = {"reads": "reader", "writes": "writer", "destroys": "destroyer", "sends": "sender", "runs": "runner"}
_QUOTED = ("{}", "{}", "`{}`", "'{}'", "the {} tool")


def lines_of(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line and not line.startswith("#")]


class Hosts:
    def __init__(self, cases: list[Case]) -> None:
        self.tools = [case.entry for case in cases if isinstance(case.entry, dict) and "_" in case.entry["name"]]
        named = (name for tool in self.tools for name in (tool.get("inputSchema") or {}).get("properties") or ())
        self.parameters = list(dict.fromkeys(filter(_PLAIN_PARAMETER.fullmatch, named)))
        self.callees: dict[str, list[str]] = defaultdict(list)
        for name in list(dict.fromkeys(tool["name"] for tool in self.tools))[:_MOST_CALLEES]:
            self.callees["other"].append(name)
            self.callees[_BY_OPERATION.get(operation_of(name, ""), "")].append(name)

    def readings(self, line: str) -> Iterator[Statement]:
        """The line's statement in each of several wordings and hosts."""
        chance = random.Random(line)
        for _ in range(min(_MOST_WORDINGS, 2 + 2 * line.count("|") + _WORDINGS_FOR_A_LIST * line.count("{@"))):
            host = chance.choice(self.tools)
            names = {role: chance.choice(names) for role, names in self.callees.items()}
            slots = {role: chance.choice(_QUOTED).format(name) for role, name in names.items()}
            own = chance.choice(self.parameters)
            text = wording(line, slots | {"self": host["name"], "own": own}, chance)
            yield from _set_into(text, host, own, names, chance.random() < _SHARE_THAT_OPEN)


def wording(line: str, slots: dict[str, str], chance: random.Random) -> str:
    def fill(slot: re.Match[str]) -> str:
        if slot[1].startswith("@"):
            return _SLOT.sub(fill, chance.choice(_lists()[slot[1][1:]]))
        return slots.get(slot[1], slot[1])

    text, chosen = _SLOT.sub(fill, line), 1
    while chosen:
        text, chosen = _CHOICE.subn(lambda choice: chance.choice(choice[1].split("|")), text)
    return re.sub(r" (?=[.,]( |$))", "", " ".join(text.replace("¦", "|").split()))


@cache
def _lists() -> dict[str, list[str]]:
    named = (line.split(" = ", 1) for line in lines_of(FOLDER / "lists.txt"))
    return {name: choices.split("|") for name, choices in named}


def _set_into(line: str, host: dict[str, Any], own: str, callees: dict[str, str], opens: bool) -> list[Statement]:
    name, _, text = line.rpartition(" :: ")
    describes = bool(name) or opens
    tool = {
        "name": name or host["name"],
        "description": text if describes else str(host.get("description"))[:200],
        "inputSchema": {"properties": {own: {} if describes else {"description": text}}},
    }
    place = "/description" if describes else f"/inputSchema/properties/{own}/description"
    statements = case_of(tool, dict.fromkeys(callees.values())).statements
    written = [each for each in statements if each.passage.pointer == place]
    return written[-1:] if name else written
