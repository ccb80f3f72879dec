"""Errs towards the dangerous effect: a tool stays `read` only where nothing speaks against it.

What is judged here is a guess. It changes the marks, and never makes a finding.
"""

import re
from collections.abc import Iterator, Set
from itertools import pairwise

from vetmark._surface.capabilities.judgement import Judgement
from vetmark._surface.capabilities.lexicon import CUES, PLAIN_VERBS, SURE_VERBS, VERBS
from vetmark._surface.capabilities.reading import Reading, cite
from vetmark._surface.capabilities.verbs import LOOKING, Verb, verb_of
from vetmark._surface.capabilities.wording import name_words, pick, words_of
from vetmark.model._capabilities import Deed, Parameter

_LOOKS: tuple[Deed, ...] = ("unclear", "view", "compute", "read")
_RUNS: tuple[Deed, ...] = ("call", "statement", "code", "shell")
_CHANGING_METHODS = frozenset(("post", "put", "patch", "delete"))
_METHOD = re.compile(
    r"\b(GET|POST|PUT|PATCH|DELETE)\b(?=:? +(?:/|http|request|to /)|\))|HTTP (GET|POST|PUT|PATCH|DELETE)"
)
_SENTENCE_START = re.compile(
    r"(?:[.!?]\s+|\n\s*\n\s*)(?:Also |It |This (?:tool |will )*)?([A-Za-z]+s|[A-Z][a-z]+) (?!the user)"
)
_USAGE = re.compile(r"\b(?:Args|Arguments|Parameters|Returns|Examples?):")
_NEGATIONS = frozenset(("not", "never", "without", "t", "no", "before", "after"))
_ARTICLES = frozenset(("a", "an", "the"))
_ONLY = ("only", "read_only", "readonly", "must")
_JOINERS = frozenset(("and", "or", "then", "optionally"))
_ANY_STEP = frozenset(("action", "operation", "op", "subcommand", "subtool", "command"))
# What a handler does besides its job, such as logging in or filling a cache, looks the same as these.
_SLIGHT_SINKS = (
    ("http-post", "it sends a POST request"),
    ("data-change", "it runs a statement that changes data"),
    ("file-change", "it writes a file"),
)


def graver(tool: Reading, stated: Judgement, sinks: Set[str], hints_tell: bool) -> Judgement:
    """`hints_tell`: the server marks some tools read-only, so that its other hints are no mere defaults."""
    if stated.deed in _RUNS:
        return stated
    verb = verb_of(tool.words, tool.takes.get("action"))
    if runs := _runs_code(tool, verb) or _runs_statements(tool, verb, sinks):
        return runs
    if stated.deed in (*_LOOKS, "create", "change") and (request := _sends_changes(tool, stated, verb, sinks)):
        return request
    if stated.deed not in _LOOKS:
        return stated
    if hints_tell and tool.hints.get("readOnlyHint") is False and stated.deed != "view":
        deed: Deed = "destroy" if tool.hints.get("destructiveHint") is True else "change"
        return Judgement(deed, "its own `readOnlyHint`", stated.returns_data)
    signs = _signs(tool, verb) if _plainly_looks(tool, verb) else _slight_signs(tool, verb, stated, sinks)
    return Judgement("change", f"a guess, from {sign}", stated.returns_data) if (sign := next(signs, "")) else stated


def _plainly_looks(tool: Reading, verb: Verb) -> bool:
    """By a verb that means nothing else, in its name or at the head of its description."""
    words = tool.words
    if _is_named_for_looking(tool, verb):
        return True
    is_named_for_a_change = any(map(_surely_changes, words.name)) or words.named("two_faced")
    return not is_named_for_a_change and any(SURE_VERBS.get(word) == "read" for word in words.lead[:1])


def _is_named_for_looking(tool: Reading, verb: Verb) -> bool:
    is_sure = verb.kind == "read" and verb.word in SURE_VERBS and verb.word not in CUES["two_faced"]
    return is_sure and verb.word in tool.words.in_name


def _changes(word: str) -> bool:
    return VERBS.get(word, "") not in LOOKING


def _surely_changes(word: str) -> bool:
    return SURE_VERBS.get(word, "") not in (*LOOKING, "run")


def _runs_code(tool: Reading, verb: Verb) -> Judgement | None:
    """`run_cell`, whatever else its description speaks of; and `Adds a cell and runs it`."""
    words = tool.words
    if _is_named_for_looking(tool, verb) or words.ends_in("looking"):
        return None
    if "expression" in words.in_lead and words.leads("arithmetic") and not words.named("code"):
        return None
    if verb.kind == "destroy" or words.named("studies") or not (thing := words.leads("code")):
        return None
    for sentence in (words.name, words.lead):
        for at, word in enumerate(sentence):
            is_verb = at == 0 or sentence[at - 1] in _JOINERS or (sentence is words.name and word in PLAIN_VERBS)
            if word in CUES["runs"] and is_verb and _NEGATIONS.isdisjoint(sentence[:at]):
                following = frozenset(sentence[at + 1 : at + 7])
                refers_back = pick(frozenset(sentence[:at]), "code") and following <= {"it", "them", "all"}
                if refers_back or (pick(following, "code") and not pick(following, "looking")):
                    return Judgement("code", words.cite(thing), True)
    switch = next((each for each in tool.parameters if each.name in ("run", "execute")), None)
    return Judgement("code", cite(switch), True) if switch else None


def _runs_statements(tool: Reading, verb: Verb, sinks: Set[str]) -> Judgement | None:
    words, statement = tool.words, tool.takes.get("statement")
    if "statement" in sinks:
        return Judgement("statement", "in source, an argument is a whole database statement, unchecked", True)
    if not statement or words.named("studies") or _is_limited(tool) or verb.kind in ("compute", "create"):
        return None
    if any(word in CUES["studies"] for word in words.lead[:1]):
        return None
    is_for_queries = verb.kind in ("", "run") or words.leads("statement") or words.leads("runs")
    if not CUES["writing_language"].isdisjoint(name_words(statement.name)):
        return Judgement("statement", f"{cite(statement)}, with no word of a limit", True)
    if _is_named_for_looking(tool, verb):
        return None
    if is_for_queries and (word := words.leads("writing_language")):
        return Judgement("statement", f"{words.cite(word)}, with no word of a limit", True)
    if is_for_queries and words.leads("graphql"):
        return Judgement("call", f"{words.cite('graphql')}, with no word of a limit", True)
    return None


def _is_limited(tool: Reading) -> bool:
    """A SELECT that is only an example sets no limit, and nor does one that the caller can lift."""
    words = tool.words
    if any(_run_together(each) in CUES["lifts_read_only"] for each in tool.parameters):
        return False
    return bool(words.leads("read_only") or (words.says("read_only") and not words.in_text.isdisjoint(_ONLY)))


def _sends_changes(tool: Reading, stated: Judgement, verb: Verb, sinks: Set[str]) -> Judgement | None:
    words, gives = tool.words, stated.returns_data
    if "http-method" in sinks:
        return Judgement("request", "in source, an argument is the method of a request", True)
    only_filters = _is_named_for_looking(tool, verb) and verb.word != "fetch" and not _has_body(tool)
    if not only_filters and (method := next(_http_methods(tool), None)):
        return Judgement("request", cite(method), True)
    if stated.deed not in _LOOKS:
        return None
    if "http-delete" in sinks:
        return Judgement("destroy", "in source, it sends a DELETE request", gives)
    if "http-replace" in sinks:
        return Judgement("overwrite", "in source, it sends a PUT or PATCH request", gives)
    said = {one or other for one, other in _METHOD.findall(words.description[:500])}
    said |= {word.upper() for before, word in pairwise(words.name) if before in ("api", "http")} & {"PUT", "PATCH"}
    if "GET" not in said and (word := min(said - {"POST"}, default="")):
        return Judgement("destroy" if word == "DELETE" else "overwrite", f"a guess, from the method {word}", gives)
    return None


def _http_methods(tool: Reading) -> Iterator[Parameter]:
    """The parameters by which the caller can pick a method that changes something."""
    for each in tool.parameters:
        if each.name.lower().endswith(("method", "verb")):
            is_for_http = "http" in each.name.lower() or (each.name in ("method", "verb") and _has_address(tool, each))
            if not _CHANGING_METHODS.isdisjoint(map(str.lower, each.choices)) or (is_for_http and not each.choices):
                yield each


def _has_address(tool: Reading, method: Parameter) -> bool:
    beside = [each for each in tool.parameters if each.owner == method.owner]
    if any(each.kind == "path" for each in beside):
        return _has_body(tool) or not tool.words.in_text.isdisjoint(("http", "api", "rest", "request", "endpoint"))
    return any(each.kind == "url" or each.name in ("route", "resource") for each in beside)


def _has_body(tool: Reading) -> bool:
    return any(each.name in ("body", "data", "payload", "json") for each in tool.parameters)


def _signs(tool: Reading, verb: Verb) -> Iterator[str]:
    """What counts even against a plain verb of looking."""
    words = tool.words
    for each in tool.parameters:
        if not each.owner and _run_together(each) in CUES["commit_switch"]:
            yield cite(each)
        if each.kind == "action" and not each.owner and not _ANY_STEP.isdisjoint(name_words(each.name)):
            choices = (choice for choice in each.choices if any(map(_changes, name_words(choice)[:1])))
            if not words.named("listing"):
                yield from (f"`{choice[:40]}` among the choices of {cite(each)}" for choice in choices)
    for at, (before, word) in enumerate(pairwise(words.lead)):
        agrees = word.endswith("s") == words.lead[0].endswith("s") and words.lead[0] in VERBS
        has_object = not {"it", "them", "the", "a", "an", "to", "as", "into"}.isdisjoint(words.lead[at + 2 : at + 3])
        is_verb = before in _JOINERS and agrees and (at == 1 or has_object) and _NEGATIONS.isdisjoint(words.lead[:at])
        if (
            is_verb
            and (_surely_changes(word) or VERBS.get(word) == "create")
            and not word.startswith(("index", "track"))
        ):
            yield words.cite(word)


def _slight_signs(tool: Reading, verb: Verb, stated: Judgement, sinks: Set[str]) -> Iterator[str]:
    words = tool.words
    yield from _signs(tool, verb)
    if stated.deed == "view":
        yield from (cite(each) for each in tool.parameters if each.name in ("drag", "click"))
    says_it_looks = not words.in_text.isdisjoint(("read_only", "readonly"))
    if says_it_looks or stated.deed == "view" or (tool.setting.name == "browser" and verb.kind):
        return
    is_an_answer = words.ends_in("answers") or words.ends_in("looking")
    is_idle = stated.deed == "compute" and verb.kind in ("create", "run")
    counts = {"data-change"} if stated.deed == "compute" or is_an_answer or words.leads("looking") else sinks
    yield from (f"its source, where {what}" for sink, what in _SLIGHT_SINKS if sink in sinks and sink in counts)
    if not is_an_answer and not is_idle:
        plain = [word for word in words.name if word in PLAIN_VERBS]
        yield from (words.cite(word) for word in plain if _surely_changes(word) or _changes_first(word, words.name))
    opening = next(iter(words.lead), "")
    is_verb = opening in SURE_VERBS or opening in words.in_name or not _ARTICLES.isdisjoint(words.lead[1:2])
    if is_verb and not is_idle and _changes(opening) and VERBS[opening] != "run" and opening not in CUES["empty_verb"]:
        yield words.cite(opening)
    for sentence in _SENTENCE_START.findall(_USAGE.split(words.description[:500])[0]):
        word = sentence.lower()
        is_grave = _surely_changes(word) or VERBS.get(word) == "send"
        if is_grave and word not in PLAIN_VERBS and word not in CUES["slight"] and word != "accepts":
            yield f"`{word}` in its description"
    if (
        (word := words.named("two_faced") or pick(frozenset(words.lead[:1]), "two_faced"))
        and not is_an_answer
        and _shows_its_other_face(tool, word)
    ):
        yield words.cite(word)
    if step := next((each for each in tool.parameters if each.name in _ANY_STEP and not each.choices), None):
        yield cite(step)
    if not _is_borne_out(tool, verb) and not _names_an_answer(tool):
        yield "its name and description, in which no known verb says that it only looks"


def _changes_first(word: str, name: list[str]) -> bool:
    return word == name[0] and _changes(word) and VERBS[word] != "run" and word != "download"


def _shows_its_other_face(tool: Reading, word: str) -> bool:
    words = tool.words
    word = word.removesuffix("s")
    if (objects := f"changed_by_{word}") in CUES:
        return bool(words.named(objects))
    if word == "optimize":
        return tool.setting.name in ("database", "files", "system") and "statement" not in tool.takes
    if word == "select" and tool.setting.name == "database":
        return False
    if word == "simulate":
        return tool.setting.name in ("desktop", "studio")
    if word == "load" and not {"into", "as"}.isdisjoint(words.lead):
        return True
    return "url" not in tool.takes and not any(SURE_VERBS.get(each) == "read" for each in words.lead[:3])


def _is_borne_out(tool: Reading, verb: Verb) -> bool:
    """A known verb counts in the name, or where the description opens with it: in `Replays a list`, it is a noun."""
    words = tool.words
    if not verb.kind:
        return False
    opening = words.lead[:1]
    is_own_verb = bool(opening) and opening[0] not in VERBS and opening[0].removesuffix("s") in words.name[:1]
    return verb.word in opening or not is_own_verb or opening[0] in CUES["empty_verb"]


def _names_an_answer(tool: Reading) -> bool:
    """`winner_statistics: The top companies by…` is named for what it returns."""
    words = tool.words
    if words.named("reasoning") or words.ends_in("answers") or words.ends_in("looking"):
        return True
    if not words.in_name.isdisjoint(("is", "has", "exists")) or pick(frozenset(words.lead[:1]), "asks_whether"):
        return True
    opening = words_of(words.description[:40])[:1]
    if opening and opening[0] in CUES["opens_an_answer"] and opening[0] not in words.name[:1]:
        return not any(map(_surely_changes, PLAIN_VERBS.intersection(words.lead)))
    if not {"of", "about"}.isdisjoint(words.lead[1:2]) or (
        tool.parameters and all(len(each.name) == 1 for each in tool.parameters)
    ):
        return True
    return bool(opening) and VERBS.get(opening[0]) in LOOKING


def _run_together(parameter: Parameter) -> str:
    return re.sub("[_-]", "", parameter.name[:40].lower())
