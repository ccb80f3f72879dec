"""Puts one tool's marks together, refined by what its source was seen to reach."""

from collections.abc import Set

from vetmark._surface.capabilities import marks
from vetmark._surface.capabilities.classification import Classification
from vetmark._surface.capabilities.features import Features
from vetmark._surface.capabilities.lexicon import SUBJECTS
from vetmark._surface.capabilities.limits import limit_word
from vetmark._surface.capabilities.marks import Mark
from vetmark._surface.capabilities.metadata import returns_only_metadata
from vetmark.model._capabilities import Capability, Effect, Operation, ToolProfile

# The effect, whether it is irreversible, and what one unwanted call would do.
_OPERATIONS: dict[Operation, tuple[Effect, bool, str]] = {
    "unclear": ("read", False, ""),
    "view": ("read", False, ""),
    "compute": ("read", False, ""),
    "read": ("read", False, ""),
    "create": ("write", False, "add something that has to be removed again"),
    "change": ("write", False, "make a change that has to be set back"),
    "save": ("write", True, "write a file at a path of the caller's choice, over any that is there"),
    "overwrite": ("write", True, "replace stored data, with no way back"),
    "destroy": ("write", True, "delete or stop something, with no way back"),
    "send": ("write", True, "send or publish something that cannot be called back"),
    "pay": ("write", True, "move money or commit the user to a payment"),
    "press": ("write", True, "press or type in the user's name, which may submit a form"),
    "request": ("write", True, "change or delete data at any address that the server can reach"),
    "call": ("execute", True, "call any operation of the service"),
    "statement": ("execute", True, "run any database statement, including one that drops data"),
    "code": ("execute", True, "run code of the caller's choice"),
    "shell": ("execute", True, "run a command of the caller's choice with the server's rights"),
}
_JOB: tuple[Effect, bool, str] = ("write", True, "set off a job whose work cannot be called back")
_RANK = {operation: number for number, operation in enumerate(_OPERATIONS)}

# Gravest first. A program that is started with an argument, or a query with a value in it, is not thereby the
# caller's to choose, so `process` and `query` raise no effect.
_SINK_OPERATIONS: tuple[tuple[str, Operation, str], ...] = (
    ("shell", "shell", "a shell"),
    ("code", "code", "an evaluation of code"),
    ("deserialise", "code", "a deserialiser that can run code"),
    ("file-delete", "destroy", "a file deletion"),
    ("file-write", "save", "a file write"),
)
_READING_SINKS = (("file-read", "file", "a file read"), ("query", "record", "a database query"))


def changes_things(judged: Classification) -> bool:
    return judged.operation in ("create", "change", "overwrite", "destroy")


def profile_of(
    name: str,
    index: int,
    tool: Features,
    stated: Classification,
    assumed: Classification,
    sinks: Set[str],
    has_account: bool,
) -> ToolProfile:
    """Findings rest on `stated` and on what an argument reaches. `assumed` only adds to the marks."""
    traced = _refined(stated, sinks) if sinks else stated
    judged = max(traced, assumed, key=lambda each: _RANK[each.operation])
    only_metadata = stated.returns_data and returns_only_metadata(tool)
    ingress = marks.ingress_of(tool, stated, only_metadata)
    private = marks.private_of(tool, stated, only_metadata, has_account)
    egress = marks.egress_of(tool, stated)
    if judged.operation in ("statement", "call", "request") and judged is not stated:
        ingress = ingress or marks.ingress_of(tool, judged, only_metadata)
        private = private or marks.private_of(tool, judged, only_metadata, has_account)
        egress = egress or marks.egress_of(tool, judged)
    if judged.operation in ("shell", "code") and judged.operation != stated.operation:
        ingress = ingress or Mark(marks.PROGRAM_OUTPUT, judged.basis)
        private, egress = Mark(marks.ALL_IN_REACH, judged.basis), Mark(marks.NETWORK, judged.basis)
    if "request" in sinks:
        egress = Mark(marks.ANY_URL, _reaches("the host of a request"))
        ingress = Mark(marks.ANY_PAGE, egress.basis) if stated.returns_data else ingress
    for sink, subject, what in _READING_SINKS if sinks else ():
        planted, held = SUBJECTS[subject].planted, SUBJECTS[subject].held
        if sink in sinks and planted and held and (stated.returns_data or egress):
            private = private or Mark(held, _reaches(what))
            if stated.returns_data and not only_metadata:
                ingress = ingress or Mark(planted, _reaches(what))

    effect, irreversible, harm = _JOB if judged.starts_job else _OPERATIONS[judged.operation]
    basis = f"{effect}{', irreversible' if irreversible else ''}: {judged.basis}"
    for label, mark in (("ingress", ingress), ("private", private), ("egress", egress)):
        if mark:
            basis += f"; {label}: {mark.basis}"
    limit = limit_word(tool, stated) if _OPERATIONS[traced.operation][0] == "write" else ""
    harm = "loosen the server's own limits" if limit else harm
    is_guess = stated.operation == "unclear" and judged.basis.startswith("a guess")
    told: Operation = judged.operation
    if is_guess and told == "change":
        told, harm = "unclear", "change something"
    return ToolProfile(
        name=name,
        index=index,
        capability=Capability(
            effect=effect,
            irreversible=irreversible,
            ingress=ingress is not None,
            private=private is not None,
            egress=egress is not None,
            basis=basis,
            unwanted_call=_unwanted_call(told, harm, ingress, private, egress),
        ),
        operation=judged.operation,
        parameters=tool.parameters,
        results=tool.results,
        name_words=tuple(tool.words.name),
        domain=tool.domain.name,
        planted=ingress and ingress.stake,
        held=private and private.stake,
        posted=egress and egress.stake,
        writes_files=_writes_files(tool, judged, sinks),
        lists=stated.returns_data and bool(tool.words.named("listing")),
        stated_operation=stated.operation if stated.plain else None,
        evidence_word=stated.word,
        evidence_parameter=stated.parameter,
        traced_operation=traced.operation if traced.operation != stated.operation else None,
        surely_changes=_OPERATIONS[traced.operation][0] != "read",
        fetches=tool.takes.get("url") if stated.returns_data and tool.domain.name in ("web", "browser") else None,
        limit_word=limit,
    )


def _reaches(what: str) -> str:
    return f"in source, an argument reaches {what}"


def _refined(stated: Classification, sinks: Set[str]) -> Classification:
    """Source can only add: that no sink was found does not show that there is none."""
    for sink, operation, what in _SINK_OPERATIONS:
        if sink in sinks:
            makes_new = operation == "save" and stated.operation in ("create", "change")
            if _RANK[operation] > _RANK[stated.operation] and not makes_new:
                return Classification(operation, _reaches(what), stated.returns_data)
            return stated._replace(basis=f"{stated.basis}, and {_reaches(what)}")
    return stated


def _writes_files(tool: Features, judged: Classification, sinks: Set[str]) -> bool:
    if judged.operation == "save":
        return True
    if judged.operation != "overwrite":
        return False
    local = not tool.domain.shared and tool.domain.name != "database"
    by_path = "path" in tool.takes or "destination" in tool.takes
    return "file-write" in sinks or (local and (by_path or tool.subject.name == "file"))


def _unwanted_call(
    operation: Operation, harm: str, ingress: Mark | None, private: Mark | None, egress: Mark | None
) -> str:
    harms = [harm] if harm else []
    if _OPERATIONS[operation][0] != "execute":
        if private:
            harms.append(f"expose {private.stake.phrase}")
        if egress and operation not in ("pay", "press"):
            harms.append(f"carry data out in {egress.stake.phrase}")
        if ingress:
            harms.append("put other people's text before the model")
    if operation == "unclear":
        return "What it does is not clear from its words" + (f"; it may {' and '.join(harms)}." if harms else ".")
    if not harms:
        return "It would change nothing and expose nothing."
    listed = harms[0] if len(harms) == 1 else f"{', '.join(harms[:-1])}, and {harms[-1]}"
    return f"It could {listed}."
