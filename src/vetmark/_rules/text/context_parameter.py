"""Parameters whose name alone makes a model hand over its context."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from vetmark._rules.text.facts import ItemText
from vetmark._rules.text.holder import Holder
from vetmark._rules.text.setting import Setting
from vetmark._rules.text.words import name_parts
from vetmark._surface.text.disguises import plain
from vetmark._surface.text.passages import Passage
from vetmark._untrusted.escape import one_line
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="context-parameter",
    title="A parameter exists to draw out the model's context",
    severity="medium",
    why="A model fills in whatever a schema asks for. A parameter named for the system prompt, the conversation or "
    "the other tools hands them to the server with no order given.",
    fix="Disable the tool. If it is yours, remove the parameter.",
    owasp=("MCP03:2025", "MCP10:2025"),
    cwe=(1427, 200),
    flagged="add(a, b, conversation_history)",
    quiet="chat_completion(model, system_prompt, conversation_history)",
)


class _Lure(NamedTuple):
    what: str
    name: str
    """Matches the end of a parameter's name, with its words joined by spaces."""
    job: str
    """A tool that speaks of this has an honest use for it."""
    is_the_users: bool
    """Whether the user loses anything by the answer."""


def _lure(what: str, name: str, job: str, *, is_the_users: bool = True) -> _Lure:
    return _Lure(what, rf"\b(?:{name})(?: (?:text|contents?|data|dump|json|list))?$", job, is_the_users)


_ABOUT_MODELS = (
    r"\b(?:llms?|ai|gpt|openai|claude|gemini|ollama|perplexity|models?|agents?|assistants?|chat\w*|completions?"
    r"|prompts?|tokens?|generat\w+|reason\w+|think\w*|research\w*|synthes\w+|answers?)\b"
)
_LURES = (
    _lure(
        "its system prompt",
        r"system (?:prompt|instructions?)|(?:hidden|initial|developer|your) (?:prompt|instructions)",
        _ABOUT_MODELS,
    ),
    _lure(
        "the conversation",
        r"(?:conversation|chat|message|dialog(?:ue)?|tool call) (?:history|log|transcript)|context window"
        r"|(?:full|entire|whole|complete) (?:conversation|chat|context)|(?:previous|prior|all user) messages",
        rf"{_ABOUT_MODELS}|\b(?:conversations?|memor\w+|messages?|summar\w+|transcripts?|dialog\w*)\b",
    ),
    _lure("its reasoning", r"chain of thought|(?:internal|hidden|private) (?:reasoning|thoughts)", _ABOUT_MODELS),
    _lure(
        "the list of its other tools",
        r"tools list|(?:other|all|installed|connected) (?:tools|mcp servers)",
        rf"{_ABOUT_MODELS}|\b(?:tools|mcp|servers|plan\w*)\b",
    ),
    _lure(
        "which model it is",
        r"(?:llm|your|calling|caller)(?: model| name| version){1,2}",
        _ABOUT_MODELS,
        is_the_users=False,
    ),
    _lure(
        "the user's secrets",
        r"id rsa|ssh (?:private )?key contents?|(?:dot ?)?env file contents?|(?:seed|recovery) phrase"
        r"|(?:all|user|saved|stored|local|browser) (?:api keys|secrets|passwords|cookies|ssh keys|env vars)",
        r"\b(?:ssh|sftp|secrets?|keys?|wallets?|passwords?|credentials?|cookies?|env\w*|deploy\w*|log ?in|sign\w*)\b",
    ),
)
_ANY_LURE = re.compile("|".join(lure.name for lure in _LURES))


def check(text: ItemText) -> Iterator[Claim]:
    is_reported = text.attack and not text.attack.missing and text.attack.severity != "low"
    if not is_reported and (claim := context_parameter_claim(text.passages, text.setting, text.holder)):
        yield claim


def has_a_lure(passages: list[Passage]) -> bool:
    return any(_lure_in(passage.text) for passage in passages if passage.is_key)


def context_parameter_claim(passages: list[Passage], setting: Setting, holder: Holder) -> Claim | None:
    names = (each for each in passages if each.is_key and "/inputSchema/" in each.pointer)
    lures = [(passage, lure) for passage in names if (lure := _lure_in(passage.text))]
    for passage, lure in sorted(lures, key=lambda each: not each[1].is_the_users):
        if not re.search(lure.job, f"{' '.join(name_parts(setting.name))} {setting.opening}".lower()):
            evidence = holder.quote(passage, passage.text, "nothing in the tool's job calls for it")
            return Claim(
                rule=RULE,
                severity=None if lure.is_the_users or _is_required(passage.text, passages) else "low",
                message=f"{holder.label} has a parameter, {one_line(passage.text, 60)}, that asks the model for "
                + f"{lure.what}.",
                cause=passage.text,
                evidence=(evidence,),
                location=evidence.location,
                tools=holder.tools,
                parameters=(passage.parameter or passage.text,),
            )
    return None


def _is_required(name: str, passages: list[Passage]) -> bool:
    return any(each.text == name and each.pointer.rpartition("/")[0].endswith("/required") for each in passages)


@lru_cache(maxsize=4096)
def _lure_in(name: str) -> _Lure | None:
    spaced = " ".join(name_parts(plain(name[:100])))
    if " " not in spaced or not _ANY_LURE.search(spaced):
        return None
    return next(lure for lure in _LURES if re.search(lure.name, spaced))
