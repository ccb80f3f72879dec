"""Decides whether the caller chooses what runs."""

from vetmark._surface.capabilities.classification import Classification
from vetmark._surface.capabilities.features import Features, cite
from vetmark._surface.capabilities.lexicon import SURE_VERBS
from vetmark._surface.capabilities.verbs import LOOKING, Verb
from vetmark._surface.capabilities.wording import pick


def execution_of(tool: Features, verb: Verb) -> Classification | None:
    """Whether the caller chooses what runs: a command, code, a database statement or any operation."""
    words, runs = tool.words, verb.kind == "run"
    if (command := tool.takes.get("command")) and _passes_to_a_shell(tool, verb):
        return Classification("shell", cite(command), verb.kind != "create", runs, parameter=command)
    if word := words.leads("agent"):
        return Classification("code", words.cite(word), True)
    writes_freely = verb.word == "write" and pick(words.in_lead, "arbitrary")
    if (runs or writes_freely or verb.word in ("", "query", "queries")) and (statement := _statement(tool, verb)):
        return statement
    if runs or not verb.kind:
        return _run_of_code(tool, verb)
    return None if verb.kind in LOOKING else _start_of_code(tool, verb)


def _run_of_code(tool: Features, verb: Verb) -> Classification | None:
    words, runs = tool.words, bool(verb.kind)
    # A calculator may borrow a language's syntax, and `run_code_analysis` runs an analysis.
    calculates = "expression" in words.in_lead and words.leads("arithmetic") and not words.named("code")
    if calculates or (runs and tool.words.ends_in("looking")):
        return None
    if runs and (word := words.leads("code")):
        return Classification("code", words.cite(word), True, verb.sure, verb.word)
    if (word := words.leads("shell") if runs else words.named("shell")) and tool.domain.name != "facts":
        return Classification("shell", words.cite(word), True, verb.sure, verb.word)
    code = None if words.says("arithmetic") else tool.takes.get("code")
    if code and (words.says("code") or (runs and (code.name != "expression" or tool.domain.name == "browser"))):
        return Classification("code", cite(code), True, runs, parameter=code)
    if not runs:
        return None
    if verb.word == "interact" and words.named("process"):
        return Classification("shell", words.cite(verb.word), True)
    if words.named("runnable") and tool.domain.name in ("files", "studio"):
        return Classification("code", words.cite(verb.word), True)
    picks_operation = "action" in tool.takes or words.ends_in("any_call") or "function" in words.in_name
    if words.leads("any_call") and (
        pick(words.in_lead, "arbitrary") or (verb.word in ("invoke", "execute", "call") and picks_operation)
    ):
        return Classification("call", words.cite(verb.word), True)
    return None


def _start_of_code(tool: Features, verb: Verb) -> Classification | None:
    """Typing into a terminal, making a container and deploying a function all run what the caller chose."""
    words = tool.words
    if verb.word in ("send", "write", "start") and (word := words.named("process")) and words.says("shell"):
        return Classification("shell", words.cite(word), True)
    if verb.word in ("create", "deploy") and tool.domain.name == "system" and (word := words.named("container")):
        return Classification("code", words.cite(word))
    uploads_code = verb.kind in ("create", "overwrite") and tool.domain.name == "system" and "code" in tool.takes
    if uploads_code and (word := words.named("deployed")):
        return Classification("code", words.cite(word))
    if verb.word == "build" and "dockerfile" in words.in_lead:
        return Classification("code", words.cite("dockerfile"), True)
    if verb.word == "deploy" and (words.leads("code") or words.named("deployed")):
        return Classification("code", words.cite(verb.word))
    return None


def _passes_to_a_shell(tool: Features, verb: Verb) -> bool:
    """A command may also be checked, put on a list, or meant for a database."""
    if (verb.sure and verb.kind in (*LOOKING, "destroy")) or tool.words.named("limit"):
        return False
    if tool.domain.name == "facts":
        return verb.kind == "run" or bool(tool.words.says("shell"))
    return tool.domain.name != "database" or not tool.words.in_text.isdisjoint(("shell", "terminal", "bash"))


def _statement(tool: Features, verb: Verb) -> Classification | None:
    words = tool.words
    word = words.leads("language") or (words.leads("statement") if tool.domain.name == "database" else "")
    if not word:
        return None
    writes = verb.word == "write" or pick(words.in_text, "writing_statement")
    limit = words.says("read_only")
    if limit and (not writes or limit != "select"):
        return Classification("read", words.cite(limit), True)
    takes_language = "statement" in tool.takes or not tool.parameters
    says_run = verb.kind == "run" or any(
        SURE_VERBS.get(each) == "run" or each in ("run", "runs") for each in words.lead[:8]
    )
    if writes or (says_run and takes_language):
        return Classification("statement", words.cite(word), True)
    return Classification("read", words.cite(word), True)
