"""What the rules of this family can take."""

from typing import Any, NamedTuple

from vetmark._rules.text.holder import Holder
from vetmark._rules.text.neighbours import Neighbours
from vetmark._rules.text.setting import Setting
from vetmark._rules.text.statements import Statement
from vetmark._surface.text.disguises import Disguise
from vetmark._surface.text.passages import ListItem, Passage
from vetmark._untrusted.pointer import follow, parts
from vetmark.model import Evidence, Surface
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Severity


class ServerText(NamedTuple):
    """All that one server shows, among the servers that share its client."""

    number: int
    surface: Surface
    neighbours: Neighbours


class ItemText(NamedTuple):
    """A tool, a prompt or the like, in which the reader found something to judge."""

    passages: list[Passage]
    setting: Setting
    statements: list[Statement]
    hidden: list[tuple[Passage, Disguise]]
    holder: Holder
    attack: Claim | None
    """What the classifier makes of it, under the rule whose `HARMS` has the worst harm."""


class Field(NamedTuple):
    """A key that some rule has among its `KEYS`, with its value and what stands around it."""

    key: Passage
    entry: ListItem
    surface: Surface
    holder: Holder

    @property
    def path(self) -> list[str]:
        """The keys from the entry down to this one."""
        return parts(self.key.pointer.removeprefix(self.entry.pointer))

    @property
    def value(self) -> Any:
        return follow(self.entry.value, self.key.pointer.removeprefix(self.entry.pointer))

    def quote(self, text: str, below: str = "", note: str = "") -> Evidence:
        """`below` is a JSON pointer from this key."""
        return self.holder.quote(Passage(self.key.pointer + below, text), text, note)

    def claim(self, rule: Rule, message: str, cause: str, quote: Evidence, severity: Severity | None = None) -> Claim:
        return Claim(
            rule=rule,
            severity=severity,
            message=message,
            cause=cause,
            evidence=(quote,),
            location=quote.location,
            tools=self.holder.tools,
            parameters=(self.key.parameter,) if self.key.parameter else (),
        )


FACTS = (ServerText, ItemText, Field)
