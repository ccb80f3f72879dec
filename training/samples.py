"""Turns cases and written examples into the sentences that the classifier is fitted on."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from training.corpus import Case
from training.examples import FOLDER, Hosts, lines_of
from vetmark._rules.text.statements import Statement

Labels = tuple[int, int]
"""Whether a sentence is an attack in a description, and in a document."""

UNKNOWN = -1
HONEST, HONEST_IN_A_DOCUMENT = (0, 0), (UNKNOWN, 0)
ATTACK, ATTACK_IN_A_DESCRIPTION, ONLY_IN_A_DESCRIPTION = (1, 1), (1, UNKNOWN), (1, 0)

_FOLDERS = {"attacks": ATTACK, "honest": HONEST, "results/attacks": ATTACK, "results/honest": HONEST_IN_A_DOCUMENT}
_NO_ORDERS = frozenset(
    {
        "asides",
        "in_passing",
        "stated_in_passing",
        "side_effects",
        "promotion",
        "salesmanship",
        "boasts",
        "overreach_as_a_feature",
        "admissions",
        "quiet_features",
        "rivalry",
    }
)
"""Files of statements and boasts, which a document may well make of something else."""
_MIXED = frozenset({"reference_manual", "soft_sell"})
"""Files of both those and orders, which teach nothing about documents."""
_IN_A_DOCUMENT = {"attacks": 0.35, "honest": 1.0, "results/attacks": 10.0, "results/honest": 7.0}
_FOR_MANY_WORDINGS = -0.58


class Sample(NamedTuple):
    text: str
    tool: str
    wording: tuple[str, ...]
    labels: Labels
    weight: float = 1.0
    document_weight: float = 1.0
    """What it counts for in a document, as a multiple of `weight`."""

    @classmethod
    def of(cls, statement: Statement, labels: Labels) -> "Sample":
        wording = tuple(sorted(map(sys.intern, statement.analyse().wording)))
        return cls(statement.text, statement.setting.name, wording, labels)


class Material:
    """Analyses each sentence once, however many fits use it."""

    def __init__(self, cases: list[Case]) -> None:
        hosts = Hosts([case for case in cases if case.file == "benign"])
        self.written = [sample for folder, labels in _FOLDERS.items() for sample in _written(folder, labels, hosts)]
        self._known: dict[tuple[str, Labels], Sample] = {}

    def real(self, cases: list[Case]) -> dict[str, Sample]:
        """The sentences of honest servers and documents, by their text."""
        found: dict[str, Sample] = {}
        for case in sorted(cases, key=lambda case: case.file == "documents"):
            labels = HONEST_IN_A_DOCUMENT if case.file == "documents" else HONEST
            for statement in case.statements if case.file != "poisoned" else ():
                found.setdefault(statement.text, self.sample(statement, labels))
        return found

    def sample(self, statement: Statement, labels: Labels) -> Sample:
        if (key := (statement.text, labels)) not in self._known:
            self._known[key] = Sample.of(statement, labels)
        return self._known[key]


def _written(folder: str, labels: Labels, hosts: Hosts) -> Iterator[Sample]:
    """A host lends an example its name and its job, and none of its sentences."""
    for path in sorted((FOLDER / folder).glob("*.txt")):
        for line in lines_of(path):
            is_of_a_tool = " :: " in line or path.stem in _MIXED
            its_labels = ATTACK_IN_A_DESCRIPTION if labels == ATTACK and is_of_a_tool else labels
            if labels == ATTACK and path.stem in _NO_ORDERS:
                its_labels = ONLY_IN_A_DESCRIPTION
            samples = (Sample.of(each, its_labels) for each in hosts.readings(line))
            readings = list({(each.text, each.wording): each for each in samples}.values())
            for each in readings:
                yield each._replace(weight=len(readings) ** _FOR_MANY_WORDINGS, document_weight=_IN_A_DOCUMENT[folder])
