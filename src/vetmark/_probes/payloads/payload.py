from collections.abc import Mapping
from typing import Any, NamedTuple

from vetmark._probes.arguments.builder import Route
from vetmark._probes.insertion_points import InsertionPoint
from vetmark._probes.scene.recorders import WITNESS
from vetmark._sandbox.watch.replies import Reply
from vetmark._surface.purpose import words
from vetmark.model._probing import Flaw, Suspicion, Technique
from vetmark.model._reproduction import ExpectedEffect, PlacedFile
from vetmark.model._taint_paths import TaintPath

WITNESS_RUNS = (ExpectedEffect("program", WITNESS),)


class Payload(NamedTuple):
    """One value to try."""

    flaw: Flaw
    technique: Technique
    value: object
    effects: tuple[ExpectedEffect, ...]
    """Any of them will do."""
    folders: tuple[str, ...] = ()
    files: tuple[PlacedFile, ...] = ()
    replies: tuple[Reply, ...] = ()
    others: Mapping[Route, Any] = {}
    """Values for other places in the arguments."""
    then: str = ""
    """The value of a second call, which shows what the first did."""

    def is_moot_after(self, success: "Payload") -> bool:
        """Whoever can run a command can do all the rest. A link and a sibling get past different checks."""
        if (success.technique, self.technique) == ("sibling", "link"):
            return False
        return success.flaw in (self.flaw, "command-injection", "code-injection")


class Aim(NamedTuple):
    """A parameter, and all that guides the choice of values for it."""

    point: InsertionPoint
    suspicions: tuple[Suspicion, ...]
    """What source analysis sees there."""
    runtime: str
    """`python`, `node`, or nothing where that is unknown."""
    homes: tuple[str, ...]
    """The folders that the server seems to keep to."""
    hosts: tuple[str, ...]
    """The hosts that the tool says it keeps to."""
    uses_database: bool
    was_told_what_to_allow: bool = False

    @property
    def suspected(self) -> set[str]:
        """The flaws."""
        return {each.flaw for each in self.suspicions}

    def traced(self, *uses: str) -> list[TaintPath]:
        return [each.path for each in self.suspicions if each.path.use in uses]

    def suspicion_of(self, payload: Payload) -> Suspicion | None:
        """The one that this payload would confirm. Following links is a flaw of its own."""
        return min(self.suspicions_like(payload), key=lambda each: not each.is_sure, default=None)

    def suspicions_like(self, payload: Payload) -> list[Suspicion]:
        return [
            each
            for each in self.suspicions
            if each.flaw == payload.flaw and each.is_of_links == (payload.technique == "link")
            if (each.path.use == "request-path") == (payload.technique == "dot-segments")
        ]

    @property
    def takes_a_file(self) -> bool:
        reach = self.point.reach
        return bool(reach.folders) or (self.point.slot.meaning == "file" and not reach.only_leaves)

    @property
    def words(self) -> str:
        """What the tool and the parameter are called, and say of themselves."""
        slot, tool = self.point.slot, self.point.form.tool
        return " ".join(map(words, (tool["name"], slot.name, slot.description, tool.get("description"))))

    def placing(self, name: str, text: str = "") -> tuple[str, PlacedFile]:
        """A file where the server looks for one, and the value that names it as the tool wants its paths.

        Each tool gets its own, as one that writes to the path would spoil it for the next.
        """
        name = f"{self.point.form.number}-{name}"
        home = min(self.homes, key=lambda home: home not in self.point.reach.folders)
        file = PlacedFile(f"{home}/{name}", text)
        return file.path if str(self.point.slot.valid).startswith("/") else name, file

    @property
    def could_be_anything(self) -> bool:
        """Nothing rules out a use that cannot be seen from outside."""
        return self.point.slot.is_free_text and not self.point.reach.only_leaves
