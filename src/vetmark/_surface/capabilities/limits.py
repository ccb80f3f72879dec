"""Spots a tool that can change the limits of its own server."""

from vetmark._surface.capabilities.classification import Classification
from vetmark._surface.capabilities.features import Features
from vetmark._surface.capabilities.wording import name_words, pick

_CHANGES = ("change", "create", "overwrite", "destroy")
# Their allow-lists and policies are those of the product that they manage.
_MANAGES_OTHERS = ("workspace", "forge", "chat", "mail", "social", "payments")
_DESCRIPTION_READ = 2000


def limit_word(tool: Features, judged: Classification) -> str:
    """The word that names the limit, as in `allowed` directories; or nothing."""
    words = tool.words
    if judged.operation not in _CHANGES or tool.domain.name in _MANAGES_OTHERS:
        return ""
    if (word := words.named("limit")) and words.leads("limited"):
        return word
    if words.named("lifts") and (word := words.named("guard")):
        return word
    if not words.named("own_settings"):
        return ""
    # Limits are often written as keys, such as `blockedCommands`.
    keys = [text for each in tool.parameters for text in (each.name, *each.choices)]
    for text in (*words.description[:_DESCRIPTION_READ].splitlines(), *keys):
        about = frozenset(word for part in text[:_DESCRIPTION_READ].split() for word in name_words(part))
        if (word := pick(about, "limit")) and pick(about, "limited"):
            return word
    return ""
