"""Opens what `approve` asks about: one server, or the extensions that a target holds."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vetmark._approval.accepting import last_day
from vetmark._approval.allowance import allowance_for, carried_over
from vetmark._approval.check import brought_along
from vetmark._approval.decision import earlier_approval
from vetmark._approval.extension_pins import pins_of_extensions, without_review_files
from vetmark._approval.extension_review import ExtensionReview, extension_reviews
from vetmark._approval.follow_up import follow_up
from vetmark._approval.lock_file import read_whole_if_any
from vetmark._approval.pinning import Audited, sole_server
from vetmark._approval.review import open_review
from vetmark._audit.dossier import Dossier
from vetmark._audit.pipeline import audit_dossiers
from vetmark._audit.policy import in_force, settle
from vetmark._audit.stages.extensions import without_their_policy
from vetmark._audit.stages.targets import open_targets
from vetmark.errors import InputError
from vetmark.model._lock import Allowance
from vetmark.model._options import Options, Progress
from vetmark.model._policy import Policy
from vetmark.model._review import Review


class Terms(NamedTuple):
    """What the reviewer has said before any question."""

    lock: Path
    lock_was_named: bool
    reviewer: str
    answers: dict[str, str]
    expires: str | None
    globs: Sequence[str]
    settings: Sequence[str]
    is_full: bool


class Pending(NamedTuple):
    reviews: Sequence[Review | ExtensionReview]
    """Where there are several, they share their questions."""
    policy: Policy
    until: str
    allowed: Allowance = Allowance()
    server: Audited | None = None
    left_out: int = 0
    """The extensions that come with the server."""


def open_pending(target: str, options: Options, policy: Policy, terms: Terms, progress: Progress) -> Pending:
    dossiers, unreadable, extensions = open_targets([target], options, progress)
    if dossiers:
        return _of_server(sole_server(target, dossiers), policy, terms)._replace(left_out=len(extensions))
    if not extensions:
        raise InputError(next(iter(unreadable), f"{target} holds nothing to approve"))
    if terms.globs or terms.settings:
        raise InputError(
            "--allow-argument and --allow-setting are for a server; an extension is approved by its digest"
        )
    policy, noted = without_their_policy(policy, without_review_files(extensions, terms.lock))
    policy = in_force(policy, [])
    until = last_day(terms.expires or str(policy.review_days))
    reports = audit_dossiers([], unreadable, options, policy, noted, progress).report.extensions
    earlier = partial(earlier_approval, lock=read_whole_if_any(terms.lock), policy=policy)
    reviews = extension_reviews(pins_of_extensions(noted, reports, terms.lock), terms.reviewer, earlier)
    return Pending(reviews, policy, until)


def _of_server(dossier: Dossier, policy: Policy, terms: Terms) -> Pending:
    policy, (dossier,) = settle(policy, [dossier])
    until = last_day(terms.expires or str(policy.review_days))
    now, review = open_review(dossier, policy, terms.lock, terms.reviewer, until)
    allowed = allowance_for(now.dossier, now.pin, now.paths, terms.globs, terms.settings)
    is_own = terms.lock_was_named or not brought_along(terms.lock, dossier)
    if is_own and not terms.is_full and (earlier := earlier_approval(now.pin, read_whole_if_any(terms.lock), policy)):
        review = follow_up(now, review, earlier, terms.answers, until if terms.expires else None)
        until = review.upgrade.expires if review.upgrade else until
        allowed = allowed if terms.globs or terms.settings else carried_over(earlier, now.pin)
    return Pending([review], policy, until, allowed, now)
