"""Accounts for every check, and says when an audit is too incomplete to read as clean."""

from vetmark._audit.dossier import Dossier
from vetmark.model import Coverage
from vetmark.model._coverage import CHECKS, Check
from vetmark.model._subject import Remote, SavedList


def full_coverage(dossier: Dossier) -> tuple[Coverage, ...]:
    coverage = {check: dossier.coverage.get(check) or _not_attempted(check, dossier) for check in CHECKS}
    if not dossier.surface.tools and coverage["tools"].status == "done":
        coverage["tools"] = Coverage("tools", "failed", "the list holds no tools")
    return tuple(coverage.values())


def why_incomplete(dossier: Dossier, coverage: tuple[Coverage, ...]) -> tuple[str, ...]:
    options, source = dossier.options, dossier.subject.source
    by_check = {each.check: each for each in coverage}
    lacking = []
    if not dossier.surface.tools or dossier.tools_cut_short:
        lacking.append(by_check["tools"])
    if by_check["text"].status in ("failed", "partial") and dossier.surface.tools:
        lacking.append(by_check["text"])
    if by_check["source"].status == "failed":
        lacking.append(by_check["source"])
    if options.run and not isinstance(source, Remote) and by_check["runtime"].status in ("failed", "skipped"):
        lacking.append(by_check["runtime"])
    if (
        (options.authorized or options.login)
        and isinstance(source, Remote)
        and by_check["auth"].status in ("failed", "skipped")
    ):
        lacking.append(by_check["auth"])
    return tuple(f"{each.check}: {each.reason}" for each in lacking)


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
