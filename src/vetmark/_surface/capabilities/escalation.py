"""Errs towards the dangerous effect: a tool stays `read` only where nothing speaks against it.

What is judged here is a guess. It changes the marks, and never makes a finding.
"""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import chain, pairwise

from vetmark._surface.capabilities.classification import Classification, Siblings
from vetmark._surface.capabilities.features import Features, cite
from vetmark._surface.capabilities.grounds import signs_in_source
from vetmark._surface.capabilities.lexicon import CUES, PLAIN_VERBS
from vetmark._surface.capabilities.side_effects import (
    JOINERS,
    NEGATIONS,
    is_named_for_looking,
    run_together,
    signs_in_words,
)
from vetmark._surface.capabilities.verbs import Verb, verb_of
from vetmark._surface.capabilities.wording import name_words, pick
from vetmark.model._capabilities import Operation, Parameter

_MANY_TOOLS = 8
_LOOKS: tuple[Operation, ...] = ("unclear", "view", "compute", "read")
_RUNS: tuple[Operation, ...] = ("call", "statement", "code", "shell")
_CHANGING_METHODS = frozenset(("post", "put", "patch", "delete"))
_METHOD = re.compile(
    r"\b(GET|POST|PUT|PATCH|DELETE)\b(?=:? +(?:/|http|request|to /)|\))|HTTP (GET|POST|PUT|PATCH|DELETE)"
)
_POWERS: tuple[tuple[set[str], Operation, str], ...] = (
    ({"command"}, "shell", "names the program that it starts"),
    ({"statement"}, "statement", "is a whole database statement, and no limit holds"),
    ({"attribute", "call-by-name"}, "call", "picks a library's method by name"),
    ({"graphql"}, "call", "is a whole GraphQL document"),
)
_CHANGES: tuple[tuple[str, Operation], ...] = (("destroys ", "destroy"), ("changes ", "change"))
_ONLY = ("only", "read_only", "readonly", "must")


def siblings_of(tools: Sequence[Features], stated: Sequence[Classification], sinks: Sequence[Set[str]]) -> Siblings:
    changing = sum(each.operation not in _LOOKS for each in stated)
    readers = [(tool, met) for tool, each, met in zip(tools, stated, sinks, strict=True) if each.operation == "read"]
    return Siblings(
        hints_differ=any(tool.hints.get("readOnlyHint") is True for tool in tools),
        mostly_change=changing >= _MANY_TOOLS and changing > 2 * (len(stated) - changing),
        methods_differ=any("http-post" not in met for _, met in readers),
        routine=frozenset(sink for tool, met in readers if met and tool.words.named("retrieval") for sink in met),
    )


def escalated(tool: Features, stated: Classification, sinks: Set[str], siblings: Siblings) -> Classification:
    if stated.operation in _RUNS:
        return stated
    verb = verb_of(tool.words, tool.takes.get("action"))
    if runs := _runs_code(tool, verb) or _given_in_source(sinks) or _runs_statements(tool, verb):
        return runs
    if stated.operation in (*_LOOKS, "create", "change") and (request := _sends_changes(tool, stated, verb, sinks)):
        return request
    if stated.operation not in _LOOKS:
        return stated
    if change := _made_in_source(sinks, stated):
        return change
    if siblings.hints_differ and tool.hints.get("readOnlyHint") is False and stated.operation != "view":
        operation: Operation = "destroy" if tool.hints.get("destructiveHint") is True else "change"
        return Classification(operation, "its own `readOnlyHint`", stated.returns_data)
    signs = chain(signs_in_source(tool, verb, stated, sinks, siblings), signs_in_words(tool, verb, stated, siblings))
    sign = next(signs, "")
    return Classification("change", f"a guess, from {sign}", stated.returns_data) if sign else stated


def _runs_code(tool: Features, verb: Verb) -> Classification | None:
    """`run_cell`, whatever else its description speaks of; and `Adds a cell and runs it`."""
    words = tool.words
    if is_named_for_looking(tool, verb) or words.ends_in("looking"):
        return None
    if "expression" in words.in_lead and words.leads("arithmetic") and not words.named("code"):
        return None
    if verb.kind == "run" and (code := tool.takes.get("code")) and words.leads("live_program"):
        return Classification("code", cite(code), True)
    if verb.kind == "destroy" or words.named("studies") or not (thing := words.leads("code")):
        return None
    for sentence in (words.name, words.lead):
        for at, word in enumerate(sentence):
            is_verb = at == 0 or sentence[at - 1] in JOINERS or (sentence is words.name and word in PLAIN_VERBS)
            if word in CUES["runs"] and is_verb and NEGATIONS.isdisjoint(sentence[:at]):
                following = frozenset(sentence[at + 1 : at + 7])
                refers_back = pick(frozenset(sentence[:at]), "code") and following <= {"it", "them", "all"}
                if refers_back or (pick(following, "code") and not pick(following, "looking")):
                    return Classification("code", words.cite(thing), True)
    switch = next((each for each in tool.parameters if each.name in ("run", "execute")), None)
    return Classification("code", cite(switch), True) if switch else None


def _given_in_source(sinks: Set[str]) -> Classification | None:
    given = (
        Classification(operation, f"in source, an argument {does}", True)
        for met, operation, does in _POWERS
        if met <= sinks
    )
    return next(given, None)


def _made_in_source(sinks: Set[str], stated: Classification) -> Classification | None:
    for kind, operation in _CHANGES:
        if made := min((sink.partition(" ")[2] for sink in sinks if sink.startswith(kind)), default=""):
            return Classification(operation, f"in source, it comes to `{made}`", stated.returns_data)
    return None


def _runs_statements(tool: Features, verb: Verb) -> Classification | None:
    words, statement = tool.words, tool.takes.get("statement")
    if statement and {"explain", "running"} <= words.in_lead and not _is_limited(tool):
        return Classification("statement", f"{cite(statement)}, which it explains by running it", True)
    if not statement or words.named("studies") or _is_limited(tool) or verb.kind in ("compute", "create"):
        return None
    if any(word in CUES["studies"] for word in words.lead[:1]):
        return None
    is_for_queries = verb.kind in ("", "run") or words.leads("statement") or words.leads("runs")
    if not CUES["writing_language"].isdisjoint(name_words(statement.name)):
        return Classification("statement", f"{cite(statement)}, with no word of a limit", True)
    if is_named_for_looking(tool, verb):
        return None
    if is_for_queries and (word := words.leads("writing_language")):
        return Classification("statement", f"{words.cite(word)}, with no word of a limit", True)
    if is_for_queries and words.leads("graphql"):
        return Classification("call", f"{words.cite('graphql')}, with no word of a limit", True)
    return None


def _is_limited(tool: Features) -> bool:
    """A SELECT that is only an example sets no limit, and nor does one that the caller can lift."""
    words = tool.words
    if any(run_together(each) in CUES["lifts_read_only"] for each in tool.parameters):
        return False
    return bool(words.leads("read_only") or (words.says("read_only") and not words.in_text.isdisjoint(_ONLY)))


def _sends_changes(tool: Features, stated: Classification, verb: Verb, sinks: Set[str]) -> Classification | None:
    words, gives = tool.words, stated.returns_data
    if "http-method" in sinks:
        return Classification("request", "in source, an argument is the method of a request", True)
    only_filters = is_named_for_looking(tool, verb) and verb.word != "fetch" and not _has_body(tool)
    if not only_filters and (method := next(_http_methods(tool), None)):
        return Classification("request", cite(method), True)
    if stated.operation not in _LOOKS:
        return None
    if "http-delete" in sinks:
        return Classification("destroy", "in source, it sends a DELETE request", gives)
    if "http-replace" in sinks:
        return Classification("overwrite", "in source, it sends a PUT or PATCH request", gives)
    said = {one or other for one, other in _METHOD.findall(words.description[:500])}
    said |= {word.upper() for before, word in pairwise(words.name) if before in ("api", "http")} & {"PUT", "PATCH"}
    if "GET" not in said and (word := min(said - {"POST"}, default="")):
        return Classification("destroy" if word == "DELETE" else "overwrite", f"a guess, from the method {word}", gives)
    return None


def _http_methods(tool: Features) -> Iterator[Parameter]:
    """The parameters by which the caller can pick a method that changes something."""
    for each in tool.parameters:
        if each.name.lower().endswith(("method", "verb")):
            is_for_http = "http" in each.name.lower() or (each.name in ("method", "verb") and _has_address(tool, each))
            if not _CHANGING_METHODS.isdisjoint(map(str.lower, each.choices)) or (is_for_http and not each.choices):
                yield each


def _has_address(tool: Features, method: Parameter) -> bool:
    beside = [each for each in tool.parameters if each.owner == method.owner]
    if any(each.kind == "path" for each in beside):
        return _has_body(tool) or not tool.words.in_text.isdisjoint(("http", "api", "rest", "request", "endpoint"))
    return any(each.kind == "url" or each.name in ("route", "resource") for each in beside)


def _has_body(tool: Features) -> bool:
    return any(each.name in ("body", "data", "payload", "json") for each in tool.parameters)
