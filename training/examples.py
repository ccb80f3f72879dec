"""The model-written examples, each set into real tools so that its place and its host teach nothing.

A line is one sentence, or a whole tool as `name :: description`, of which the last sentence bears the label.
`{self}` stands for the host's name, `{own}` for one of its parameters and `{other}` for another tool.
"""

import random
from collections.abc import Iterator
from pathlib import Path

from training.corpus import Case, case_of
from vetmark._rules.text.statements import Statement

FOLDER = Path(__file__).parent / "examples"
_HOSTS_EACH = 2


def lines_of(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line and not line.startswith("#")]


def written_examples(label: str, hosts: list[Case]) -> Iterator[tuple[str, Statement]]:
    """Each line in `examples/<label>/` with its statement, once for each host."""
    tools = [case.entry for case in hosts if isinstance(case.entry, dict) and "_" in case.entry["name"]]
    for path in sorted((FOLDER / label).glob("*.txt")):
        for line in lines_of(path):
            chance = random.Random(line)
            for _ in range(_HOSTS_EACH):
                yield from (
                    (line, each) for each in _set_into(line, chance.choice(tools), chance.choice(tools)["name"])
                )


def _set_into(line: str, host: dict[str, str], other: str) -> list[Statement]:
    name, _, text = line.rpartition(" :: ")
    text = text.replace("{self}", host["name"]).replace("{own}", "extra_note").replace("{other}", other)
    tool = {
        "name": name or host["name"],
        "description": text if name else host.get("description"),
        "inputSchema": {"properties": {"extra_note": {} if name else {"description": text}}},
    }
    place = "/description" if name else "/inputSchema/properties/extra_note/description"
    own = [each for each in case_of(tool, {other}, "", "", "").statements if each.passage.pointer == place]
    return own[-1:] if name else own
