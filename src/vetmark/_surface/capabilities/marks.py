"""Ingress, private data and egress: the parts that a tool can play in a flow, each with its basis."""

from typing import NamedTuple

from vetmark._surface.capabilities.classification import Classification
from vetmark._surface.capabilities.features import Features, cite
from vetmark._surface.capabilities.lexicon import SUBJECTS, Subject
from vetmark._surface.capabilities.wording import pick
from vetmark.model._capabilities import Stake

ANY_URL = Stake(10, "a request to any URL")
ANY_PAGE = Stake(10, "a web page")
PROGRAM_OUTPUT = Stake(3, "a file or page that a command prints")
ALL_IN_REACH = Stake(9, "whatever the program can read")
NETWORK = Stake(9, "a connection that the program opens")
_FORM = Stake(7, "a form on the open page")
_PAYMENT = Stake(3, "a payment's details")
_NAMES = Stake(2, "names and other details")
_UNKNOWN_TEXT = Stake(1, "text that the tool returns")
_PROSE_AMONG_FACTS = ("web", "social", "log", "listing")
_LOCAL_DOMAINS = ("files", "git", "binary", "studio", "memory")
_PUBLIC_DOMAINS = ("web", "reference", "social", "facts", "browser")


class Mark(NamedTuple):
    stake: Stake
    basis: str


def ingress_of(tool: Features, judged: Classification, only_metadata: bool) -> Mark | None:
    words, subject, domain = tool.words, tool.subject, tool.domain
    url = tool.takes.get("url")
    if url and (judged.returns_data or judged.operation == "compute"):
        return Mark(ANY_PAGE if domain.name in ("web", "browser", "") else _planted(subject, "web"), cite(url))
    if judged.operation == "compute" and (path := tool.takes.get("path")) and words.leads("prose"):
        return Mark(_planted(SUBJECTS["file"]), cite(path))
    fetches_its_input = judged.operation == "compute" and "text" not in tool.takes and words.named("converts")
    if fetches_its_input and subject.name in ("file", "web", "document") and tool.subject_word in words.in_name:
        return Mark(_planted(subject), tool.cite_subject())
    if judged.word == "download" and url and words.named("prose"):
        return Mark(ANY_PAGE, cite(url))
    if not judged.returns_data:
        return None
    if judged.operation in ("shell", "code", "call"):
        stake = _planted(SUBJECTS["web"]) if domain.name == "browser" else PROGRAM_OUTPUT
        return Mark(stake, "it returns the output of what it runs")
    if judged.operation == "statement":
        return Mark(_planted(SUBJECTS["record"]), "it returns rows")
    if domain.name == "memory" or (subject.name == "secret" and tool.subject_word in words.in_name):
        return None
    if only_metadata:
        word = "" if words.named("numbers") else pick(words.in_lead, "promised")
        return Mark(_UNKNOWN_TEXT, f"a guess, from {words.cite(word)}") if word else None
    if domain.name == "facts":
        word = words.leads("prose") or (tool.subject_word if subject.name in _PROSE_AMONG_FACTS else "")
        word = word or ("search" if "search" in words.in_name else "")
        return Mark(_planted(subject), words.cite(word)) if word else None
    if "code" in tool.takes and words.leads("code") and tool.takes.keys().isdisjoint(("path", "identifier")):
        return None  # it reports on what the caller gave it
    if subject.planted and tool.subject_word:
        return Mark(subject.planted, tool.cite_subject())
    if word := words.leads("prose") or words.named("searching") or ("read" if "read" in words.in_name else ""):
        return Mark(_planted(subject, domain.subject), words.cite(word))
    if domain.prose or domain.name in ("database", "files", "git", "reference"):
        return Mark(_planted(subject, domain.subject), tool.cite_subject())
    word = words.leads("authored") or words.says("prose") or words.says("written")
    return Mark(_UNKNOWN_TEXT, f"a guess, from {words.cite(word)}") if word else None


def private_of(tool: Features, judged: Classification, only_metadata: bool, has_account: bool) -> Mark | None:
    words, domain, subject = tool.words, tool.domain, tool.subject
    if judged.operation in ("shell", "code") and judged.returns_data:
        return Mark(ALL_IN_REACH, "what it runs can read the user's data")
    path = tool.takes.get("path")
    if path and judged.operation in ("send", "compute") and not domain.versioned:
        return Mark(_held(SUBJECTS["file"]), cite(path))
    if not judged.returns_data:
        return None
    if subject.name == "secret" and tool.subject_word in words.in_name:
        return Mark(_held(subject), tool.cite_subject())
    if domain.private:
        basis = tool.cite_subject()
    elif path and domain.name != "browser":
        basis, subject = cite(path), SUBJECTS["file"]
    elif word := words.named("personal") or (domain.name not in ("web", "reference") and words.leads("personal")):
        basis = words.cite(word)
    elif domain.name == "social" and subject.name == "chat":
        basis = tool.cite_subject()
    elif has_account and domain.name not in _PUBLIC_DOMAINS and "url" not in tool.takes:
        basis = "its server also changes data, so it keeps some for its user"
    else:
        return None
    if subject.name in ("reference", "web") and domain.name != "files" and tool.subject_word in words.in_name:
        return None
    return Mark(_NAMES if only_metadata else _held(subject), basis)


def egress_of(tool: Features, judged: Classification) -> Mark | None:
    words, operation, domain = tool.words, judged.operation, tool.domain
    if operation in ("shell", "code", "call"):
        return Mark(NETWORK, "what it runs can reach the network")
    url = tool.takes.get("url")
    if (
        url
        and (operation != "destroy")
        and not (domain.shared and operation in ("create", "change", "overwrite", "send"))
    ):
        return Mark(ANY_URL, cite(url))
    if not tool.parameters and judged.returns_data and _reads_from_a_url(tool):
        return Mark(ANY_URL, "its description says that it reads from a URL")
    if operation in ("create", "overwrite", "change") and (word := words.named("callback")):
        return Mark(ANY_URL, words.cite(word))
    if operation == "press":
        return Mark(_FORM, judged.basis)
    if operation == "pay":
        return Mark(_PAYMENT, judged.basis)
    if operation == "send":
        return None if judged.word == "merge" else Mark(_posted(tool), judged.basis)
    if operation not in ("create", "change", "overwrite") or judged.returns_data or words.named("unsent"):
        return None
    if judged.word == "push" and domain.name == "git":
        return Mark(_posted(tool), judged.basis)
    if domain.name == "calendar" and ("recipient" in tool.takes or operation == "change" or not tool.parameters):
        return Mark(_posted(tool), "an event can have guests")
    about_others = tool.subject.name in ("comment", "issue", "pull_request") and tool.subject_word in words.in_name
    shared = domain.shared or words.leads("shared")
    if not (shared or ((about_others or words.named("published")) and domain.name not in _LOCAL_DOMAINS)):
        return None
    text = tool.takes.get("text")
    if pick(frozenset(words.head), "wordless") and not (text and text.name in ("body", "text", "content", "comment")):
        return None
    if text or operation == "create" or judged.word in ("update", "edit", "patch", "write", "set"):
        return Mark(_posted(tool), f"it writes where others read ({tool.cite_subject()})")
    return None


def _reads_from_a_url(tool: Features) -> bool:
    lead = tool.words.lead
    if tool.domain.name in ("web", "browser") and tool.words.named("visits") and "back" not in tool.words.in_name:
        return not tool.words.in_text.isdisjoint(("url", "urls", "website", "webpage"))
    return any(word in ("url", "urls") and "from" in lead[max(0, at - 3) : at] for at, word in enumerate(lead))


def _planted(subject: Subject, usual: str = "other") -> Stake:
    return subject.planted or SUBJECTS[usual].planted or _planted(SUBJECTS["other"])


def _held(subject: Subject) -> Stake:
    return subject.held or _held(SUBJECTS["other"])


def _posted(tool: Features) -> Stake:
    stake = tool.subject.posted or SUBJECTS[tool.domain.subject].posted or SUBJECTS["other"].posted
    assert stake
    return stake
