from dataclasses import dataclass
from typing import Literal

from vetmark._code.model_format import Trait
from vetmark._code.solver.knowledge import Origin
from vetmark._code.solver.values import Caller, Taint
from vetmark._code.source_file import Site
from vetmark.model._taint_paths import Condition

Use = Literal[
    "shell",
    "program",
    "argument",
    "code",
    "template",
    "query",
    "pipeline",
    "attribute",
    "file-read",
    "file-write",
    "file-delete",
    "file-list",
    "extract",
    "request",
    "request-path",
    "deserialise",
]
"""How a sink uses a value, once its arguments have been looked at."""

Forced = Literal["", "name", "ending"]
"""What of a path the caller cannot choose: its last part, which may still be anything, or its type."""


@dataclass(frozen=True)
class EntryPoint:
    """A handler, as called for one tool, prompt or resource."""

    kind: str
    name: str | None
    site: Site


@dataclass(frozen=True)
class Reach:
    """An origin's value at a sink."""

    use: Use
    taint: Taint
    site: Site
    call: str
    caller: Caller | None
    text: str = ""
    """The constant text of the whole value, with `HOLE` for the rest."""
    program: str = ""
    dialect: str = ""
    danger: str = ""
    """What an option injected into this program can do."""
    follows_redirects: bool = False
    sends_credential: bool = False
    """The request carries a secret of the server's, or the object whose attribute is chosen holds one."""
    stacks: bool = False
    """The driver runs every statement in the text."""
    transaction: Site | None = None
    """Where a read-only transaction was begun before the query."""
    agent_checks: bool = False
    """The HTTP client itself checks each address that it connects to."""
    traits: frozenset[Trait] = frozenset()
    read_only: bool = False
    """The connection was opened so that the database refuses changes."""
    forced: Forced = ""
    programs: frozenset[str] | None = None
    """For `argument`, where the caller chooses the program too: what checks have shown of the programs."""
    needs: frozenset[str] = frozenset()
    """The settings that must differ from their defaults for the sink to be reached."""
    obeys: frozenset[str] = frozenset()
    """Those that could have kept it from being reached."""
    conditions: tuple[Condition, ...] = ()
    """The tests of arguments that came before it, the latest last."""


@dataclass(frozen=True)
class Verdict:
    state: Literal["safe", "open", "unsure"]
    weakness: str = ""
    """For `open`: the kind of guard that was tried and fails. For `unsure`: the kind of doubt."""
    sanitiser: Site | None = None
    let_through: tuple[str, ...] = ()
    """The characters that a guard should have stopped."""
    first_test: Site | None = None
    """An earlier test of the value, which guards nothing. It still names the finding in its fingerprint."""


@dataclass(frozen=True)
class TaintFlow:
    entry: EntryPoint
    reach: Reach
    verdict: Verdict
    after: tuple[str, ...] = ()
    """The tools that leave something which this handler reads, and which few others leave."""

    @property
    def parameter(self) -> str | None:
        return next(iter(self.reach.taint.origin.path), None)

    @property
    def source(self) -> tuple[EntryPoint, Origin]:
        """The field itself, where a parameter is an object."""
        return self.entry, self.reach.taint.origin

    def trace(self) -> list[tuple[Site, str]]:
        """Each step from the origin to the sink, with the calls between them."""
        steps = [(self.reach.site, "", self.reach.caller)]
        step = self.reach.taint.step
        while True:
            steps.append((step.site, step.note, step.caller))
            if not step.previous:
                break
            step = step.previous
        trace: list[tuple[Site, str]] = []
        entered: set[int] = set()
        for site, note, caller in reversed(steps):
            calls = []
            while caller and id(caller) not in entered:
                entered.add(id(caller))
                if caller.name and caller.outer:
                    calls.append((caller.site, f"passed to {caller.name}()"))
                caller = caller.outer
            trace += [*(reversed(calls) if trace else ()), (site, note)]
        return trace
