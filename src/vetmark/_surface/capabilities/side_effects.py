"""Looks in its words and parameters for signs that a tool whose verb only looks changes something all the same."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from vetmark._surface.capabilities.classification import Classification, Siblings
from vetmark._surface.capabilities.features import Features, cite
from vetmark._surface.capabilities.lexicon import CUES, PLAIN_VERBS, SURE_VERBS, VERBS
from vetmark._surface.capabilities.verbs import LOOKING, Verb
from vetmark._surface.capabilities.wording import name_words, pick, words_of
from vetmark.model._capabilities import Parameter

_SENTENCE_START = re.compile(
    r"(?:[.!?]\s+|\n\s*\n\s*)(?:Also |It |This (?:tool |will )*)?([A-Za-z]+s|[A-Z][a-z]+) (?!the user)"
)
_USAGE = re.compile(r"\b(?:Args|Arguments|Parameters|Returns|Examples?):")
NEGATIONS = frozenset(("not", "never", "without", "t", "no", "before", "after"))
_ARTICLES = frozenset(("a", "an", "the"))
JOINERS = frozenset(("and", "or", "then", "optionally"))
_ANY_STEP = frozenset(("action", "operation", "op", "subcommand", "subtool", "command"))


def signs_in_words(tool: Features, verb: Verb, stated: Classification, siblings: Siblings) -> Iterator[str]:
    """Each as a noun phrase."""
    if word := _opens_with_a_change(tool, verb):
        yield tool.words.cite(word)
    yield from _signs(tool)
    if not plainly_looks(tool, verb):
        yield from _weak_signs(tool, verb, stated)
        yield from _signs_of_an_edit(tool, verb, stated, siblings)


def _opens_with_a_change(tool: Features, verb: Verb) -> str:
    """`Rerequests a check` and `Executes a procedure` hold a word of looking only as a noun, if at all."""
    words, opening = tool.words, "".join(tool.words.lead[:1])
    is_own_verb = opening.removesuffix("s") in words.name and not _ARTICLES.isdisjoint(words.lead[1:2])
    if not is_own_verb or opening in CUES["empty_verb"]:
        return ""
    if VERBS.get(opening) == "run":
        return "" if any(map(words.leads, ("looking", "read_only", "arithmetic"))) else opening
    is_unknown = opening not in VERBS and opening not in CUES["ambiguous"]
    return opening if is_unknown and verb.word in words.lead[2:] and verb.kind == "read" else ""


def _signs_of_an_edit(tool: Features, verb: Verb, stated: Classification, siblings: Siblings) -> Iterator[str]:
    """To convert what the caller gives is to compute. To convert what the server holds is to change it."""
    words = tool.words
    if stated.operation not in ("compute", "unclear") or words.ends_in("answers") or words.says("read_only"):
        return
    if verb.word in CUES["reshapes"] and (held := pick(frozenset(words.lead[:5]), "held")) and "text" not in tool.takes:
        yield words.cite(held)
    ids = [each for each in tool.parameters if not each.owner and name_words(each.name)[-1:] in (["id"], ["ids"])]
    if verb.word in CUES["reshapes"] and ids and "text" not in tool.takes:
        yield f"{words.cite(verb.word)} and {cite(ids[0])}"
    if siblings.mostly_change and verb.word not in CUES["reckons"] and not words.named("reasoning"):
        yield "its siblings, most of which change things"


def plainly_looks(tool: Features, verb: Verb) -> bool:
    """By a verb that means nothing else, in its name or at the head of its description."""
    words = tool.words
    if is_named_for_looking(tool, verb):
        return True
    is_named_for_a_change = any(map(_surely_changes, words.name)) or _ambiguous_change(tool)
    return not is_named_for_a_change and any(SURE_VERBS.get(word) == "read" for word in words.lead[:1])


def _ambiguous_change(tool: Features) -> str:
    words = tool.words
    both = sorted(CUES["ambiguous"].intersection([*words.name, *words.lead[:1]]))
    return next((word for word in both if _means_a_change(tool, word)), "")


def is_named_for_looking(tool: Features, verb: Verb) -> bool:
    is_sure = verb.kind == "read" and verb.word in SURE_VERBS and verb.word not in CUES["ambiguous"]
    return is_sure and verb.word in tool.words.in_name


def changes(word: str) -> bool:
    return VERBS.get(word, "") not in LOOKING


def _surely_changes(word: str) -> bool:
    return SURE_VERBS.get(word, "") not in (*LOOKING, "run")


def _signs(tool: Features) -> Iterator[str]:
    """What counts even against a plain verb of looking."""
    words = tool.words
    if words.name[1:2] == ["replace"]:
        yield words.cite("replace")
    for each in tool.parameters:
        if not each.owner and run_together(each) in CUES["commit_switch"]:
            yield cite(each)
        if each.kind == "action" and not each.owner and not _ANY_STEP.isdisjoint(name_words(each.name)):
            choices = (choice for choice in each.choices if any(map(changes, name_words(choice)[:1])))
            if not words.named("listing"):
                yield from (f"`{choice[:40]}` among the choices of {cite(each)}" for choice in choices)
    if (
        words.lead[1:2] == ["and"]
        and VERBS.get(words.lead[0]) in ("create", "change")
        and "download" not in words.lead[0]
    ):
        yield words.cite(words.lead[0])
    # `List, create or delete`: commas are not kept.
    series = list(takewhile(lambda word: word in SURE_VERBS or word in JOINERS, words.lead))
    if not JOINERS.isdisjoint(series[:-1]):
        yield from map(words.cite, filter(_surely_changes, series))
    for at, (before, word) in enumerate(pairwise(words.lead)):
        agrees = word.endswith("s") == words.lead[0].endswith("s") and words.lead[0] in VERBS
        has_object = not {"it", "them", "the", "a", "an", "to", "as", "into"}.isdisjoint(words.lead[at + 2 : at + 3])
        is_verb = before in JOINERS and agrees and (at == 1 or has_object) and NEGATIONS.isdisjoint(words.lead[:at])
        if (
            is_verb
            and (_surely_changes(word) or VERBS.get(word) in ("create", "change"))
            and not word.startswith(("index", "track"))
        ):
            yield words.cite(word)


def _weak_signs(tool: Features, verb: Verb, stated: Classification) -> Iterator[str]:
    words = tool.words
    if not words.in_text.isdisjoint(("read_only", "readonly")):
        return
    if moves_a_view(tool, verb, stated):
        yield from (cite(each) for each in tool.parameters if each.name in ("drag", "click"))
        return
    if verb.kind in ("view", "navigate") and verb.word not in CUES["ambiguous"]:
        yield words.cite(verb.word)
    is_an_answer = words.ends_in("answers") or words.ends_in("looking")
    is_idle = stated.operation == "compute" and verb.kind in ("create", "run")
    if not is_an_answer and not is_idle:
        plain = [word for word in words.name if word in PLAIN_VERBS]
        yield from (words.cite(word) for word in plain if _surely_changes(word) or _changes_first(word, words.name))
        said = takewhile(lambda word: word not in NEGATIONS, words.lead[1:])
        yield from (words.cite(word) for word in said if word in CUES["keeps"])
    opening = next(iter(words.lead), "")
    if verb.word not in (*words.name, opening) and not is_an_answer:
        yield from (
            words.cite(word) for word in words.name[-1:] if word in PLAIN_VERBS and _changes_first(word, [word])
        )
    is_verb = opening in SURE_VERBS or opening in words.in_name or not _ARTICLES.isdisjoint(words.lead[1:2])
    is_verb |= opening in PLAIN_VERBS and not is_an_answer and "of" not in words.lead[1:3]
    if is_verb and not is_idle and changes(opening) and VERBS[opening] != "run" and opening not in CUES["empty_verb"]:
        yield words.cite(opening)
    for sentence in _SENTENCE_START.findall(_USAGE.split(words.description[:500])[0]):
        word = sentence.lower()
        is_grave = _surely_changes(word) or VERBS.get(word) == "send"
        if is_grave and word not in PLAIN_VERBS and word not in CUES["slight"] and word != "accepts":
            yield f"`{word}` in its description"
    if not is_an_answer and (word := _ambiguous_change(tool)):
        yield words.cite(word)
    if step := next((each for each in tool.parameters if each.name in _ANY_STEP and not each.choices), None):
        yield cite(step)
    if not _verb_is_confirmed(tool, verb) and not _names_an_answer(tool):
        yield "its name and description, in which no known verb says that it only looks"


def moves_a_view(tool: Features, verb: Verb, stated: Classification) -> bool:
    """Off a screen, to navigate or to put to sleep is to work a device."""
    words = tool.words
    if verb.word in ("wait", "sleep") and verb.word in words.in_name:
        return True
    if verb.kind == "navigate" and "url" in tool.takes:
        return True
    works_a_remote = verb.kind == "navigate" and any(each.name in ("direction", "button") for each in tool.parameters)
    is_on_a_screen = (tool.domain.name in ("browser", "desktop") and not works_a_remote) or bool(
        words.leads("view_state")
    )
    ends_in_an_act = words.name[-1:] != [verb.word] and VERBS.get("".join(words.name[-1:])) == "create"
    shows = stated.operation == "view" or verb.kind == "navigate" or bool(words.named("view_state"))
    return is_on_a_screen and shows and not ends_in_an_act


def _changes_first(word: str, name: list[str]) -> bool:
    return word == name[0] and changes(word) and VERBS[word] != "run" and word != "download"


def _means_a_change(tool: Features, word: str) -> bool:
    words = tool.words
    word = word.removesuffix("s")
    if (objects := f"changed_by_{word}") in CUES:
        return bool(words.named(objects))
    if word == "resolve":
        return not words.named("resolved_by_looking")
    if word == "log":
        return words.lead[:1] == ["log"] or (words.lead[:1] == ["logs"] and not _ARTICLES.isdisjoint(words.lead[1:2]))
    if word == "optimize":
        return tool.domain.name in ("database", "files", "system") and "statement" not in tool.takes
    if (word, tool.domain.name) in (("select", "database"), ("open", "memory")):
        return False
    if word == "simulate":
        return tool.domain.name in ("desktop", "studio")
    if word == "load" and not {"into", "as"}.isdisjoint(words.lead):
        return True
    return "url" not in tool.takes and not any(SURE_VERBS.get(each) == "read" for each in words.lead[:3])


def _verb_is_confirmed(tool: Features, verb: Verb) -> bool:
    """A known verb counts in the name, or where the description opens with it: in `Replays a list`, it is a noun."""
    words = tool.words
    if not verb.kind:
        return False
    opening = words.lead[:1]
    is_own_verb = bool(opening) and opening[0] not in VERBS and opening[0].removesuffix("s") in words.name[:1]
    return verb.word in opening or not is_own_verb or opening[0] in CUES["empty_verb"]


def _names_an_answer(tool: Features) -> bool:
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


def run_together(parameter: Parameter) -> str:
    return re.sub("[_-]", "", parameter.name[:40].lower())
