"""Tells a result of names and numbers from one that can hold free text."""

from vetmark._surface.capabilities.features import Features
from vetmark._surface.capabilities.lexicon import CUES, SUBJECT_WORDS, VERBS

_METADATA = CUES["metadata"] | CUES["summary"]
_TITLED = ("comment", "pull_request", "issue", "mail", "social", "web", "log", "document")


def returns_only_metadata(tool: Features) -> bool:
    """Whether the thing that its name ends in is only names, numbers or settings."""
    words, domain = tool.words, tool.domain
    name = words.name
    if words.named("prose"):
        return False
    if words.named("numbers"):
        return True
    nouns = [word for word in words.head if word not in VERBS or word in _METADATA or word in SUBJECT_WORDS]
    if len(nouns) > 1 and nouns[-1] == "tool":
        nouns.pop()
    head = nouns[-1] if nouns else ""
    if head in ("file", "files", "documents") and domain.name == "files" and words.named("listing"):
        return not words.leads("inside")
    if (domain.name == "social" and head in CUES["people"]) or (domain.name == "chat" and head == "groups"):
        return False
    if domain.name == "payments" and head in ("transaction", "transactions"):
        return False  # the other party writes the memo
    held = SUBJECT_WORDS.get(nouns[-2]) if len(nouns) > 1 and head in CUES["holder"] else None
    if held and held.name in _TITLED:
        return False
    if head in ("directory", "folder") and "scan" in words.in_name:
        return False
    if head not in _METADATA:
        return False
    if words.named("searching") and (domain.prose or domain.name in ("database", "reference", "")):
        return False
    finds_text = domain.name == "system" or (tool.subject_word and tool.subject.name == "listing")
    if "search" in words.in_name and (finds_text or words.leads("inside")):
        return False
    if domain.name == "database" and not CUES["rows"].isdisjoint((*name, *words.lead[:3])):
        return False
    if head in CUES["summary"]:
        if tool.subject.name == "listing" and head != "status":
            return False
        if len(nouns) > 1 and head != "status":  # `table_details` are a table's, and `customer_details` a customer's
            if nouns[-2] in CUES["metadata"] and domain.name in ("workspace", "database", ""):
                return True
            if domain.name in ("database", "payments"):
                return False
        return head == "status" or (not domain.prose and (domain.private or domain.name == "facts"))
    return True
