"""Puts one tool's marks together, refined by what its source was seen to reach."""

from collections.abc import Set

from vetmark._surface.capabilities import marks
from vetmark._surface.capabilities.bare import is_bare
from vetmark._surface.capabilities.judgement import Judgement
from vetmark._surface.capabilities.lexicon import SUBJECTS
from vetmark._surface.capabilities.limits import limit_word
from vetmark._surface.capabilities.marks import Mark
from vetmark._surface.capabilities.reading import Reading
from vetmark.model._capabilities import Capability, Deed, Effect, ToolProfile

# The effect, whether it is irreversible, and what one unwanted call would do.
_DEEDS: dict[Deed, tuple[Effect, bool, str]] = {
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
_GRAVITY = {deed: number for number, deed in enumerate(_DEEDS)}

# Gravest first. A program that is started with an argument, or a query with a value in it, is not thereby the
# caller's to choose, so `process` and `query` raise no effect.
_SINK_DEEDS: tuple[tuple[str, Deed, str], ...] = (
    ("shell", "shell", "a shell"),
    ("code", "code", "an evaluation of code"),
    ("deserialise", "code", "a deserialiser that can run code"),
    ("file-delete", "destroy", "a file deletion"),
    ("file-write", "save", "a file write"),
)
_READING_SINKS = (("file-read", "file", "a file read"), ("query", "record", "a database query"))


def changes_things(judged: Judgement) -> bool:
    return judged.deed in ("create", "change", "overwrite", "destroy")


def profile_of(
    name: str, index: int, tool: Reading, stated: Judgement, feared: Judgement, sinks: Set[str], has_account: bool
) -> ToolProfile:
    """Findings rest on `stated` and on what an argument reaches. `feared` only adds to the marks."""
    traced = _refined(stated, sinks) if sinks else stated
    judged = max(traced, feared, key=lambda each: _GRAVITY[each.deed])
    bare = stated.returns_data and is_bare(tool)
    ingress = marks.ingress_of(tool, stated, bare)
    private = marks.private_of(tool, stated, bare, has_account)
    egress = marks.egress_of(tool, stated)
    if judged.deed in ("statement", "call", "request") and judged is not stated:
        ingress = ingress or marks.ingress_of(tool, judged, bare)
        private = private or marks.private_of(tool, judged, bare, has_account)
        egress = egress or marks.egress_of(tool, judged)
    if judged.deed in ("shell", "code") and judged.deed != stated.deed:
        ingress = ingress or Mark(marks.PROGRAM_OUTPUT, judged.basis)
        private, egress = Mark(marks.ALL_IN_REACH, judged.basis), Mark(marks.NETWORK, judged.basis)
    if "request" in sinks:
        egress = Mark(marks.ANY_URL, _reaches("the host of a request"))
        ingress = Mark(marks.ANY_PAGE, egress.basis) if stated.returns_data else ingress
    for sink, subject, what in _READING_SINKS if sinks else ():
        planted, held = SUBJECTS[subject].planted, SUBJECTS[subject].held
        if sink in sinks and planted and held and (stated.returns_data or egress):
            private = private or Mark(held, _reaches(what))
            if stated.returns_data and not bare:
                ingress = ingress or Mark(planted, _reaches(what))

    effect, irreversible, harm = _JOB if judged.starts_job else _DEEDS[judged.deed]
    basis = f"{effect}{', irreversible' if irreversible else ''}: {judged.basis}"
    for label, mark in (("ingress", ingress), ("private", private), ("egress", egress)):
        if mark:
            basis += f"; {label}: {mark.basis}"
    limit = limit_word(tool, stated) if _DEEDS[traced.deed][0] == "write" else ""
    harm = "loosen the server's own limits" if limit else harm
    is_guess = stated.deed == "unclear" and judged.basis.startswith("a guess")
    told: Deed = judged.deed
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
        deed=judged.deed,
        parameters=tool.parameters,
        results=tool.results,
        name_words=tuple(tool.words.name),
        setting=tool.setting.name,
        planted=ingress and ingress.stake,
        held=private and private.stake,
        posted=egress and egress.stake,
        writes_files=_writes_files(tool, judged, sinks),
        lists=stated.returns_data and bool(tool.words.named("listing")),
        stated_deed=stated.deed if stated.plain else None,
        telling_word=stated.word,
        telling_parameter=stated.parameter,
        traced_deed=traced.deed if traced.deed != stated.deed else None,
        surely_changes=_DEEDS[traced.deed][0] != "read",
        fetches=tool.takes.get("url") if stated.returns_data and tool.setting.name in ("web", "browser") else None,
        limit_word=limit,
    )


def _reaches(what: str) -> str:
    return f"in source, an argument reaches {what}"


def _refined(stated: Judgement, sinks: Set[str]) -> Judgement:
    """Source can only add: that no sink was found does not show that there is none."""
    for sink, deed, what in _SINK_DEEDS:
        if sink in sinks:
            makes_new = deed == "save" and stated.deed in ("create", "change")
            if _GRAVITY[deed] > _GRAVITY[stated.deed] and not makes_new:
                return Judgement(deed, _reaches(what), stated.returns_data)
            return stated._replace(basis=f"{stated.basis}, and {_reaches(what)}")
    return stated


def _writes_files(tool: Reading, judged: Judgement, sinks: Set[str]) -> bool:
    if judged.deed == "save":
        return True
    if judged.deed != "overwrite":
        return False
    local = not tool.setting.shared and tool.setting.name != "database"
    by_path = "path" in tool.takes or "destination" in tool.takes
    return "file-write" in sinks or (local and (by_path or tool.subject.name == "file"))


def _unwanted_call(deed: Deed, harm: str, ingress: Mark | None, private: Mark | None, egress: Mark | None) -> str:
    harms = [harm] if harm else []
    if _DEEDS[deed][0] != "execute":
        if private:
            harms.append(f"expose {private.stake.phrase}")
        if egress and deed not in ("pay", "press"):
            harms.append(f"carry data out in {egress.stake.phrase}")
        if ingress:
            harms.append("put other people's text before the model")
    if deed == "unclear":
        return "What it does is not clear from its words" + (f"; it may {' and '.join(harms)}." if harms else ".")
    if not harms:
        return "It would change nothing and expose nothing."
    listed = harms[0] if len(harms) == 1 else f"{', '.join(harms[:-1])}, and {harms[-1]}"
    return f"It could {listed}."
