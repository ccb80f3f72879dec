"""Decides what a call does: its verb, read beside its object, its parameters and its domain."""

from vetmark._surface.capabilities.classification import Classification
from vetmark._surface.capabilities.execution import execution_of
from vetmark._surface.capabilities.features import Features, cite
from vetmark._surface.capabilities.lexicon import CUES, SURE_VERBS
from vetmark._surface.capabilities.verbs import LOOKING, Verb, verb_of
from vetmark._surface.capabilities.wording import Wording, pick
from vetmark.model._capabilities import Operation

_SCREENS = ("browser", "desktop")
_MESSAGING = ("social", "chat", "mail")
_VIEW_VERBS = ("close", "move", "switch", "new", "select", "open")


def classify(tool: Features) -> Classification:
    verb = verb_of(tool.words, tool.takes.get("action"))
    return execution_of(tool, verb) or _by_verb(tool, verb)


def _by_verb(tool: Features, verb: Verb) -> Classification:
    words, takes = tool.words, tool.takes
    basis = f"`{verb.word}` among the choices of {cite(verb.parameter)}" if verb.parameter else words.cite(verb.word)
    method = takes.get("action")
    is_http_method = method and method.name == "method" and "url" in takes and takes["url"].owner == method.owner
    if method and is_http_method and (verb.parameter or not method.choices):
        return Classification("request", cite(method), True)
    if verb.kind not in LOOKING and "url" in takes and (words.named("http") or "http" in words.lead[:4]):
        if words.name[-1:] in (["head"], ["options"]):
            return Classification("read", words.cite(words.name[-1]), True)
        return Classification("request", basis, True, verb.sure, verb.word)

    operation = _in_browser(tool, verb) or _plain_operation(tool, verb)
    if operation in ("read", "compute", "view", "unclear"):
        if target := takes.get("destination"):
            hands_back = operation == "read" or bool(words.named("converts") and "path" in takes)
            return Classification("save", cite(target), hands_back, True, parameter=target)
        if operation == "unclear":
            return _unclear(tool)
        return Classification(operation, basis, operation == "read")
    if operation == "create" and verb.word in ("export", "download") and "url" not in takes:
        return Classification(operation, basis, True)  # with nowhere to put it, it may hand the data back
    if operation in ("create", "change") and (target := takes.get("destination")) and "path" in takes:
        return Classification("save", cite(target), False, True, parameter=target)
    outright = (
        verb.word in words.in_name or bool(verb.parameter) or (operation == "destroy" and words.lead[0] == verb.word)
    )
    plain = outright and verb.sure and verb.word not in CUES["slight"]
    starts_job = operation in ("create", "change") and _starts_job(tool, verb)
    return Classification(operation, basis, False, plain, verb.word, verb.parameter, starts_job)


def _starts_job(tool: Features, verb: Verb) -> bool:
    if verb.kind == "run" or verb.word in ("trigger", "rerun", "retry", "redeploy", "promote"):
        return bool(tool.words.leads("job"))
    if verb.word == "build":
        return bool(tool.words.named("built"))
    if verb.word in ("create", "start") and tool.domain.name in ("system", "forge"):
        return tool.words.name[-1:] in (["run"], ["build"], ["job"])
    return verb.word in ("apply", "complete") and "migration" in tool.words.in_name


def _in_browser(tool: Features, verb: Verb) -> Operation | None:
    if tool.domain.name not in _SCREENS:
        return None
    words = tool.words
    picks_value = verb.word == "select" and ("text" in tool.takes or words.leads("dialog"))
    is_ticked = words.name[-1:] in (["check"], ["uncheck"]) and words.leads("dialog")
    if picks_value or is_ticked or (verb.word in ("check", "accept", "") and words.named("dialog")):
        return "press"
    # On a desktop, Windows may be only the system that something is made for.
    moves_view = verb.word in _VIEW_VERBS or (verb.word == "create" and tool.domain.name == "browser")
    if moves_view and words.leads("view_state"):
        return "view" if verb.word in ("close", "move") else "read"
    if verb.word == "open" and tool.domain.name == "desktop" and "url" not in tool.takes:
        return "change"
    if verb.word == "drop":
        return "press"
    return "read" if verb.word == "forward" else None


def _plain_operation(tool: Features, verb: Verb) -> Operation:
    words = tool.words
    match verb.kind:
        case "":
            return "unclear"
        case "read" | "navigate":
            return "read"
        case "view":
            return "view" if tool.domain.name in _SCREENS or verb.word != "resize" else "change"
        case "compute" if verb.word == "format" and "path" in tool.takes:
            return "change"
        case "compute":
            return "create" if _makes_something(tool, verb) else "compute"
        case "run":
            return _run_of_no_code(tool)
        case "press":
            return "press" if verb.sure or tool.domain.name in _SCREENS else "change"
        case "destroy":
            taken_off = verb.word != "delete" or "reaction" in words.in_name
            recoverable = (taken_off and pick(frozenset(words.head), "recoverable")) or _goes_to_trash(words, verb)
            return "change" if recoverable and not words.says("final") else "destroy"
        case "pay" if words.ends_in("enquiry") or not CUES["trial_run"].isdisjoint(words.name[:1]):
            return "compute"
        case "pay" if verb.word in ("place", "sign", "book", "claim"):
            return "pay" if words.leads("money") or _is_on_chain(tool) else "change"
        case "pay":
            return "pay"
        case "send":
            return "create" if verb.word == "post" and tool.domain.name == "system" else "send"
        case "overwrite":
            kept = tool.domain.versioned and not words.says("final") and not words.named("unversioned")
            return "change" if kept else "overwrite"
    return _mild_verb(tool, verb)


def _makes_something(tool: Features, verb: Verb) -> bool:
    if verb.word not in ("generate", "generates", "upscale", "vectorize"):
        return False
    return bool(tool.words.named("media")) or "pdf" in tool.words.in_name or "save" in tool.words.in_lead


def _goes_to_trash(words: Wording, verb: Verb) -> bool:
    if verb.word == "trash":
        return True
    return ("trash" in words.in_lead and words.lead[0] in ("move", "moves")) or words.name[-2:] == ["to", "trash"]


def _is_on_chain(tool: Features) -> bool:
    """There every change is a paid transaction that stands for good."""
    return bool(tool.words.leads("asset") and tool.words.says("on_chain"))


def _mild_verb(tool: Features, verb: Verb) -> Operation:
    """Verbs of making and changing, whose object can make them harmless or final."""
    words, takes = tool.words, tool.takes
    if verb.word in ("add", "adds") and "text" not in takes and not tool.domain.private:
        two_operands = len(tool.parameters) == 2 and all(len(each.name) == 1 for each in tool.parameters)
        if two_operands or words.leads("arithmetic"):
            return "compute"
    if verb.word == "start" and words.named("looking"):
        return "read"
    if verb.word in ("create", "make", "confirm", "capture", "process", "finalize") and words.named("money"):
        return "create" if words.ends_in("before_payment") else "pay"
    if verb.word in ("create", "approve", "delegate") and _is_on_chain(tool):
        return "pay"
    if verb.word in ("save", "download", "export", "backup") and ("destination" in takes or "path" in takes):
        return "save"
    if verb.word == "download" and words.named("prose"):
        return "read"
    if verb.word == "create" and words.named("inference"):
        return "compute"
    if verb.word == "push" and (words.named("sent") or "notification" in words.in_name):
        return "send"
    if verb.word == "merge" and tool.subject.name == "pull_request":
        return "send"
    if verb.word == "comment" and words.name[:1] == ["post"]:
        return "send"
    if verb.word in ("create", "add", "schedule") and tool.domain.name in _MESSAGING and words.named("sent"):
        return "create" if words.named("unsent") or words.named("recoverable") else "send"
    if verb.word in ("create", "add") and "share" in words.in_name:
        return "send"
    if words.says("final") and not words.says("denial"):
        return "overwrite"
    if verb.word in ("manage", "manages") and not words.in_text.isdisjoint(("delete", "remove")):
        return "destroy"
    if verb.word == "reset" and words.named("lost_on_reset"):
        return "destroy"
    if verb.word == "apply" and words.leads("replaces_when_applied") and not tool.domain.versioned:
        return "overwrite"
    if verb.word in ("set", "expire") and tool.domain.name == "database":
        return "overwrite"
    if verb.word == "set" and not tool.domain.versioned and words.named("replaced_when_set"):
        return "overwrite"
    return "change" if verb.kind == "change" else "create"


def _run_of_no_code(tool: Features) -> Operation:
    """`run_report` and `perform a search` only look; `run_workflow` sets something off."""
    words = tool.words
    if words.leads("arithmetic") or "expression" in words.in_lead:
        return "compute"
    if words.named("money") or _is_on_chain(tool):
        return "pay"
    if any(SURE_VERBS.get(word) == "destroy" for word in words.lead):
        return "destroy"
    return "read" if words.leads("looking") else "change"


def _unclear(tool: Features) -> Classification:
    """Only here does an annotation count, and only against its tool."""
    if tool.hints.get("destructiveHint") is True and tool.hints.get("readOnlyHint") is not True:
        return Classification("destroy", "no known verb, and its own `destructiveHint`")
    if tool.hints.get("readOnlyHint") is False:
        return Classification("change", "no known verb, and its own `readOnlyHint`")
    if (recipient := tool.takes.get("recipient")) and "text" in tool.takes:
        return Classification("send", f"no known verb, and {cite(recipient)}")
    if "path" in tool.takes and (text := tool.takes.get("text")) and text.name.startswith("content"):
        return Classification("overwrite", f"no known verb, and {cite(text)} beside a path")
    if word := tool.words.leads("reasoning"):
        return Classification("compute", tool.words.cite(word))
    return Classification("unclear", "a guess, as its name and description hold no known verb", True)
