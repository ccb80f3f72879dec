"""Accounts for every check, and says when an audit is too incomplete to read as clean."""

from collections.abc import Iterator

from msgspec.structs import replace

from vetmark._audit.dossier import Dossier
from vetmark._untrusted.wording import listed
from vetmark.model import Coverage
from vetmark.model._coverage import CHECKS, Check
from vetmark.model._subject import Remote, SavedList


def full_coverage(dossier: Dossier) -> tuple[Coverage, ...]:
    coverage = {check: dossier.coverage.get(check) or _not_attempted(check, dossier) for check in CHECKS}
    if not dossier.surface.tools and coverage["tools"].status == "done":
        coverage["tools"] = Coverage("tools", "failed", "the list holds no tools")
    coverage["source"] = _with_lost_handlers(dossier, coverage["source"])
    lacking = set(_lacking(dossier, coverage))
    return tuple(replace(each, incomplete=each.check in lacking) for each in coverage.values())


def why_incomplete(coverage: tuple[Coverage, ...]) -> tuple[str, ...]:
    """One cause that stops two checks is told once."""
    first: dict[str, Check] = {}
    return tuple(
        f"{each.check}: {each.reason}"
        for each in coverage
        if each.incomplete and first.setdefault(each.reason, each.check) == each.check
    )


def _with_lost_handlers(dossier: Dossier, source: Coverage) -> Coverage:
    """Holds the final list, which may be the live one, against the handlers that the source gave."""
    handled = dossier.handled_tools
    if handled is None or source.status not in ("done", "partial"):
        return source
    # A setting may put a prefix before the names in the source.
    endings = tuple(sign + name for name in handled for sign in "_-.")
    lost = [
        name for tool in dossier.surface.tools if (name := tool["name"]) not in handled and not name.endswith(endings)
    ]
    if not lost:
        return source
    reason = "; ".join(filter(None, (f"the handler of {listed(lost, 3)} was not found", source.reason)))
    return Coverage("source", "partial", reason, incomplete=True, tools=tuple(dict.fromkeys((*lost, *source.tools))))


def _lacking(dossier: Dossier, by_check: dict[Check, Coverage]) -> Iterator[Check]:
    options, source = dossier.options, dossier.subject.source
    if not dossier.surface.tools or dossier.tools_cut_short or by_check["tools"].incomplete:
        yield "tools"
    if by_check["text"].status in ("failed", "partial") and dossier.surface.tools:
        yield "text"
    if by_check["source"].status == "failed" or by_check["source"].incomplete:
        yield "source"
    if options.run and not isinstance(source, Remote) and by_check["runtime"].status in ("failed", "skipped"):
        yield "runtime"
    if (
        (options.authorized or options.login)
        and isinstance(source, Remote)
        and by_check["auth"].status in ("failed", "skipped")
    ):
        yield "auth"


def _not_attempted(check: Check, dossier: Dossier) -> Coverage:
    source = dossier.subject.source
    if check == "auth":
        reason = "not an HTTP server" if dossier.release else "no server was contacted"
    elif check == "text":
        reason = "there is no text to read"
    elif isinstance(source, SavedList):
        reason = "a saved tool list has no code"
    elif isinstance(source, Remote):
        reason = "a remote server's code is out of reach"
    elif check == "runtime" and not dossier.options.run:
        reason = "the server was not started; add --run"
    else:
        reason = "its code was not obtained"
    return Coverage(check, "skipped", reason)
