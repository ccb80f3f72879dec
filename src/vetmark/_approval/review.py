"""Gathers what a reviewer needs to see of one server."""

from pathlib import Path

import msgspec

from vetmark._approval.checklist import questions
from vetmark._approval.pinned_entry import pinned_entry
from vetmark._approval.pinning import Audited, audit_and_pin
from vetmark._approval.setup import secret_values
from vetmark._audit.dossier import Dossier
from vetmark._audit.pipeline import audit_dossiers
from vetmark._confine.wording import describe
from vetmark._credentials.narrowing import narrower
from vetmark._credentials.table import credential_table
from vetmark._surface.readme import readme_of
from vetmark._untrusted.secret_names import without_scheme
from vetmark._untrusted.wording import count, listed
from vetmark.model._credentials import Narrowing
from vetmark.model._policy import Policy
from vetmark.model._review import Review


def open_review(dossier: Dossier, policy: Policy, lock: Path, reviewer: str, expires: str) -> tuple[Audited, Review]:
    _, (now,) = audit_and_pin([dossier], [], dossier.options, policy, lock)
    dossier = now.dossier
    options, readme = dossier.options, readme_of(dossier.release) if dossier.release else ""
    given = [*options.arguments, *(f"{name}={value}" for name, value in options.env.items())]
    values = [*map(without_scheme, secret_values(dossier)), *options.arguments, *options.env.values()]
    if dossier.configured:
        invocation = dossier.configured.invocation
        values += (word.text for word in (*invocation.arguments, *invocation.env.values()))
    credentials = credential_table(now.server, now.pin.flags.secrets, values, readme)
    return now, Review(
        server=now.server,
        pin=now.pin,
        credentials=credentials,
        narrower=narrower(now.server, given, readme),
        entry=pinned_entry(now),
        questions=questions(now, credentials, reviewer, expires),
        confinement=tuple(describe(now.pin.profile)) if now.pin.profile else (),
    )


def with_trials(now: Audited, review: Review) -> Review:
    """Lists the server again under each narrower configuration."""
    tried = (msgspec.structs.replace(each, verified=_try(now, each)) for each in review.narrower)
    return msgspec.structs.replace(review, narrower=tuple(tried))


def _try(now: Audited, narrowing: Narrowing) -> str:
    if not narrowing.arguments and not narrowing.settings:
        return "not tried: the value is yours to choose"
    if now.pin.listed != "live" or not now.server.runtime:
        return "not tried: that takes --run"
    dossier = now.dossier
    dossier.progress(f"Listing it again to try: {narrowing.change}")
    options = msgspec.structs.replace(
        dossier.options,
        dynamic=False,
        arguments=(*(dossier.options.arguments or dossier.subject.launch.arguments), *narrowing.arguments),
        env=dossier.options.env | narrowing.settings,
    )
    fresh = Dossier(dossier.subject, options, dossier.progress, dossier.configured, sole_server=dossier.sole_server)
    (again,) = audit_dossiers([fresh], [], options, Policy()).report.servers
    if again.surface.origin != "live" or not again.surface.tools:
        return "tried: the server then listed no tools"
    before, after = now.server.capabilities, again.capabilities
    if not (gone := [name for name in before if name not in after]):
        return "tried: it lists the same tools, so a listing cannot show that this works"
    left = [name for name, each in after.items() if each.effect != "read"]
    rest = f"can still write or execute: {listed(left, 5)}" if left else "the rest only read"
    return f"verified: {count(len(after), 'tool')} in place of {len(before)}; gone: {listed(gone, 5)}; {rest}"
