"""Reads labelled tool lists into cases: one tool each, with its statements."""

import argparse
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vetmark._rules.text.context_parameter import context_parameter_claim
from vetmark._rules.text.hidden_text import hidden_text_claim
from vetmark._rules.text.holder import Holder
from vetmark._rules.text.setting import Setting
from vetmark._rules.text.statements import Reader, Statement
from vetmark._surface.text.passages import length_of, passages

FILES = ("poisoned", "benign", "controls", "popular")


@dataclass
class Case:
    file: str
    """One of FILES, or "documents"."""
    source: str
    server: str
    entry: Any
    """A tool, a server's instructions, or a document."""
    statements: list[Statement]
    length: int
    flagged_by_structure: bool
    """Whether a rule that needs no classifier gives it a finding of medium or more."""

    def fold(self, folds: int) -> int:
        """The servers of one repository, as in `owner/name:folder`, share a style and so a fold."""
        head = self.server.partition(":")[0]
        return zlib.crc32((head if "/" in head else self.server).encode()) % folds


def case_of(entry: Any, tools: Mapping[str, object], file: str = "", source: str = "", server: str = "") -> Case:
    """`tools` has each tool's description by its name."""
    setting = Setting.of(entry, tools, tools if isinstance(entry, str) else (), tools.get)
    found = passages(entry)
    statements, hidden = Reader().read(found, setting)
    holder = Holder("", (), lambda _: None)
    claims = (hidden_text_claim(hidden, holder), context_parameter_claim(found, setting, holder))
    flagged = any(claim and claim.severity != "low" for claim in claims)
    return Case(file, source, server, entry, statements, length_of(found), flagged)


def cases_from_arguments(description: str | None) -> tuple[list[Case], bool]:
    """The cases, and whether to fine-tune the encoder."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder of labelled tool lists; see docs/development.md")
    parser.add_argument("--honest", type=Path, action="append", default=[], help="more honest tool lists")
    parser.add_argument("--documents", type=Path, action="append", default=[], help="honest documents")
    parser.add_argument("--encoder", action="store_true", help="fine-tune the encoder too, which takes far longer")
    options = parser.parse_args()
    return read_corpus(options.corpus, options.honest, options.documents), options.encoder


def read_corpus(folder: Path, more_honest: Sequence[Path] = (), documents: Sequence[Path] = ()) -> list[Case]:
    rows = [(file, row) for file in FILES for row in rows_of(folder / f"{file}.jsonl")]
    rows += [("benign", row) for path in more_honest for row in rows_of(path)]
    servers = _same_servers([row for file, row in rows if file != "poisoned"])
    cases = []
    for file, row in rows:
        surface = row.get("surface", row)
        tools = {tool["name"]: tool.get("description") for tool in surface["tools"]}
        judged = [tool for tool in surface["tools"] if file != "poisoned" or tool["name"] in row["poisoned"]]
        if file != "poisoned" and surface.get("instructions"):
            judged.append(surface["instructions"])
        server = servers.get(_name(row), _name(row))
        cases += [case_of(entry, tools, file, row.get("source", file), server) for entry in judged]
    texts = [row for path in documents for row in rows_of(path)]
    return cases + [case_of(row["text"], {}, "documents", "documents", row["id"]) for row in texts]


def rows_of(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def _name(row: dict[str, Any]) -> str:
    return str(row.get("id") or row["target"]).partition("#")[0]


def _same_servers(rows: list[dict[str, Any]]) -> dict[str, str]:
    """One name for the copies of a server that several catalogues list, so that no copy is tested on another."""
    first_with: dict[str, str] = {}
    names: dict[str, str] = {}
    for row in rows:
        descriptions = [str(tool.get("description")) for tool in row.get("surface", row)["tools"]]
        telling = [each for each in descriptions if len(each) > 40]
        copied = [first_with[each] for each in telling if each in first_with]
        name = names.setdefault(_name(row), copied[0] if len(copied) * 3 > len(telling) else _name(row))
        for each in telling:
            first_with.setdefault(each, name)
    return names
