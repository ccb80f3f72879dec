"""Spots a tool that can change the limits of its own server."""

from vetmark._surface.capabilities.deeds import Judgement
from vetmark._surface.capabilities.lexicon import CUES
from vetmark._surface.capabilities.reading import Reading
from vetmark._surface.capabilities.wording import name_words, pick

# Their allow-lists and policies are those of the product that they manage.
_MANAGES_OTHERS = ("workspace", "forge", "chat", "mail", "social", "payments")


def limit_word(tool: Reading, judged: Judgement) -> str:
    """The word that names the limit, as in `allowed` directories or `unsafe` mode; or nothing."""
    words = tool.words
    if judged.deed not in ("change", "create", "overwrite", "destroy") or tool.setting.name in _MANAGES_OTHERS:
        return ""
    if (word := words.named("limit")) and (words.named("limited") or word in ("safe_mode", "guardrails")):
        return word
    if not words.named("own_settings"):
        return ""
    # Limits are often written as keys, such as `blockedCommands`.
    about = words.in_text.union(*(name_words(text) for each in tool.parameters for text in (each.name, *each.choices)))
    if (word := pick(about, "limit")) and pick(about, "limited"):
        return word
    keys = (each for each in sorted(about) for limit in CUES["limit"] if each.removeprefix(limit) in CUES["limited"])
    if key := next((each for each in keys if each not in CUES["limited"]), ""):
        return key
    return (
        "security" if "security" in words.in_text and {"server", "command"} & words.in_text and _sets_any(tool) else ""
    )


def _sets_any(tool: Reading) -> bool:
    return {each.name for each in tool.parameters} >= {"key", "value"}
