"""Decides from a verified trail whether a server may be used."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta

from vetmark._audit.acceptance import has_passed
from vetmark._trust.chain import signed_at
from vetmark._trust.trail import open_trail
from vetmark._trust.verification import verify_trail
from vetmark.errors import InputError, TrustError
from vetmark.model._trust import TrailEntry


def admit(
    location: str,
    *,
    issuers: Collection[str],
    sha256: str,
    server: str | None,
    min_score: int | None,
    max_age: timedelta,
) -> TrailEntry:
    """The newest record of these bytes. Every doubt raises TrustError, a trail that cannot be read included."""
    try:
        history = verify_trail(open_trail(location, server), issuers)
    except InputError as error:
        raise TrustError(str(error)) from error
    wanted = sha256.lower().removeprefix("sha256:")
    entries = [entry for entry in history.entries if _digest_of(entry) == wanted]
    if not entries:
        raise TrustError(f"{history.server}: no record is for the bytes {wanted}")
    newest = entries[-1]
    if problem := standing_refusal(entries) or _expiry_problem(newest) or _score_problem(newest, min_score, max_age):
        raise TrustError(f"{history.server}: {problem}")
    return newest


def _digest_of(entry: TrailEntry) -> str:
    """A remote server has no artefact, so what it lists stands for it."""
    return entry.credential_subject.artifact_sha256 or entry.credential_subject.surface_sha256


def standing_refusal(entries: Sequence[TrailEntry]) -> str:
    """Of the bytes of the last entry. A later scan does not lift a person's refusal."""
    same = (entry for entry in entries if _digest_of(entry) == _digest_of(entries[-1]))
    decisions = [decision for entry in same if (decision := entry.credential_subject.decision)]
    if decisions and decisions[-1].outcome == "refused":
        return f"{decisions[-1].reviewer} refused it on {decisions[-1].date}"
    return ""


def _expiry_problem(entry: TrailEntry) -> str:
    newest = entry.credential_subject.decision
    return (
        f"its approval expired on {newest.expires}" if newest and newest.expires and has_passed(newest.expires) else ""
    )


def _score_problem(entry: TrailEntry, min_score: int | None, max_age: timedelta) -> str:
    score = entry.credential_subject.score
    if min_score is not None and score is None:
        return f"its score was withheld, so it does not reach {min_score}"
    if min_score is not None and score is not None and score < min_score:
        return f"its score of {score} is below {min_score}"
    if datetime.now(UTC) - signed_at(entry) > max_age:
        return f"its newest record, of {entry.valid_from[:10]}, is more than {max_age / timedelta(days=1):g} days old"
    return ""
