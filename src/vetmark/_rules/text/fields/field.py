"""One key of an entry, with its value and what stands around it."""

from typing import Any, NamedTuple

from vetmark._rules.text.holder import Holder
from vetmark._surface.text.passages import Entry, Passage
from vetmark._untrusted.pointer import follow, parts
from vetmark.model import Evidence, Surface
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Severity


class Field(NamedTuple):
    key: Passage
    entry: Entry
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
