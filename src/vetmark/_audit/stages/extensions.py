"""Judges one extension, and closes it into its report."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from vetmark._audit.acceptance import why_lapsed
from vetmark._audit.coverage import why_incomplete
from vetmark._audit.dossier import Dossier
from vetmark._audit.evidence import weigh
from vetmark._audit.policy import lies_inside, unread_policy_note
from vetmark._rules.registry import apply_rules, rules_of
from vetmark._targets.value_parts import concealed, hidden_parts
from vetmark._targets.values import text_values
from vetmark._untrusted.digest import digest
from vetmark._untrusted.wording import listed
from vetmark.model import Coverage, Evidence, ExtensionReport, Finding, Location, Surface
from vetmark.model._claims import Claim
from vetmark.model._coverage import Check
from vetmark.model._extension import Extension, Hook
from vetmark.model._options import Options, Progress
from vetmark.model._policy import Acceptance, Policy
from vetmark.model._subject import Folder

_AS_READ = {*ExtensionReport.__struct_fields__} & {*Extension.__struct_fields__} - {"hooks"}

Place = tuple[str, str, int | None]
"""A rule, a file and a line."""


def audit_extension(
    extension: Extension,
    options: Options,
    policy: Policy,
    progress: Progress,
    chains: Sequence[Claim],
    on_servers: Mapping[Place, str],
) -> ExtensionReport:
    """Under a settled policy. The result is yet to be cleared of the `secrets_in` the extension."""
    # An audit of servers alone should not wait for these.
    from vetmark._extensions.runs import runs_of
    from vetmark._rules.extension.judge import judge_extension, judge_settings

    is_settings = extension.kind == "settings"
    judgement = judge_settings(extension) if is_settings else judge_extension(extension)
    approvals = [
        each for each in apply_rules("config", extension) if not _is_on_a_server(each, extension.root, on_servers)
    ]
    claims = [*chains, *approvals, *judgement.claims]
    coverage, runtime = list(_coverage(extension, judgement.gaps)), None
    if options.dynamic and not is_settings:
        from vetmark._audit.extension_run import watch_extension

        claims, ran, runtime = watch_extension(extension, claims, judgement.abilities, options, progress)
        coverage.append(ran)
    elif any(runs_of(extension)):
        coverage.append(Coverage("runtime", "skipped", "its hooks and scripts were not run; add --dynamic"))
    findings, leads = weigh(claims, Surface())
    report = ExtensionReport(
        **{name: getattr(extension, name) for name in _AS_READ},
        folder=None if extension.path else str(extension.root),
        hooks=tuple(map(_concealed, extension.hooks)),
        abilities=judgement.abilities,
        findings=findings,
        leads=leads,
        coverage=tuple(coverage),
        incomplete=why_incomplete(tuple(coverage)),
        runtime=runtime,
    )
    return _with_acceptances(report, policy)


def approvals_on_servers(dossiers: Sequence[Dossier]) -> dict[Place, str]:
    """The quotes, by file and line. The finding on a server that is switched off is lowered, and is left out."""
    on_entries = {rule.id for rule in rules_of("config")}
    claims = (each for dossier in dossiers for each in dossier.claims if each.rule.id in on_entries)
    return {
        _place(each, quote, Path()): quote.text for each in claims if each.severity != "low" for quote in each.evidence
    }


def _is_on_a_server(claim: Claim, root: Path, on_servers: Mapping[Place, str]) -> bool:
    """A switch for the whole client is a finding on each server of that file already."""
    quotes = ((each.text, on_servers.get(_place(claim, each, root))) for each in claim.evidence)
    return all(other and (own in other or other in own) for own, other in quotes)


def _place(claim: Claim, quote: Evidence, root: Path) -> Place:
    location = quote.location or Location()
    return claim.rule.id, os.path.realpath(root / (location.file or "")), location.line


def secrets_in(extension: Extension) -> list[str]:
    """Hooks carry tokens and the addresses of webhooks, and so do the servers in its front matter."""
    named = [("", text) for hook in extension.hooks for text in (hook.command, hook.url)]
    values = text_values(extension.front_matter, "")
    named += [(key, word.text) for key, word in values if word.pointer.startswith("/mcp")]
    return [text[part.start : part.end] for name, text in named for part in hidden_parts(text, name)]


def _concealed(hook: Hook) -> Hook:
    return msgspec.structs.replace(hook, command=concealed(hook.command), url=concealed(hook.url))


def _coverage(extension: Extension, gaps: Sequence[Coverage]) -> Iterator[Coverage]:
    gaps = [*(Coverage("text", "partial", gap, incomplete=True) for gap in extension.gaps), *gaps]
    if extension.unfollowed:
        gaps.append(Coverage("source", "partial", f"not read: {listed(map(concealed, extension.unfollowed), 5)}"))
    checks: tuple[Check, ...] = (
        ("text",) if extension.kind == "settings" and not extension.unfollowed else ("text", "source")
    )
    for check in checks:
        own = [each for each in gaps if each.check == check]
        reason = "; ".join(dict.fromkeys(each.reason for each in own))
        if extension.gaps and not (extension.files or extension.hooks or extension.permissions):
            yield Coverage(check, "failed", "; ".join(extension.gaps), incomplete=True)
        else:
            yield Coverage(check, "partial" if own else "done", reason, any(each.incomplete for each in own))


def acceptance_name(extension: ExtensionReport) -> str:
    """What `server` holds in the acceptance of an extension's finding: `skill:tidy`."""
    return extension.label.replace(" ", ":", 1)


def evidence_digest(finding: Finding, extension: ExtensionReport) -> str:
    """The words around a quote can turn its meaning, so what is accepted is each file that the evidence lies in."""
    stable = [each for each in finding.evidence if each.kind in ("quote", "step")]
    files = {extension.files.get(each.location.file or "", "") for each in stable if each.location}
    if extension.kind == "hook" or not stable:
        files = {extension.sha256}
    return digest([finding.severity, sorted({" ".join(each.text.split()) for each in stable}), sorted(files)])[:16]


def _with_acceptances(extension: ExtensionReport, policy: Policy) -> ExtensionReport:
    findings = {each.fingerprint: each for each in extension.findings}
    holding: dict[str, Acceptance] = {}
    lapsed: dict[str, str] = {}
    for each in policy.accepted:
        if each.server == acceptance_name(extension) and each.fingerprint in findings:
            if cause := why_lapsed(each, evidence_digest(findings[each.fingerprint], extension)):
                lapsed[each.fingerprint] = f"The acceptance of {each.rule} {each.fingerprint} has lapsed: {cause}."
            else:
                holding[each.fingerprint] = each
    notes = (note for mark, note in lapsed.items() if mark not in holding)
    return msgspec.structs.replace(extension, accepted=tuple(holding.values()), notes=(*extension.notes, *notes))


def holds_policy(extension: Extension, path: Path) -> bool:
    """Whether the policy file came with what the user named."""
    return extension.named_in is not None and lies_inside(path, Folder(extension.named_in))


def without_their_policy(policy: Policy, extensions: Sequence[Extension]) -> tuple[Policy, Sequence[Extension]]:
    """Keeps `settle` from reading a policy that lies in an audited folder, and says so."""
    folders = {each.named_in: each for each in reversed(extensions)}.values()
    holder = next((each for each in folders if policy.nearby and holds_policy(each, Path(policy.nearby))), None)
    if not holder or not policy.nearby:
        return policy, extensions
    note = unread_policy_note(Path(policy.nearby))
    noted = msgspec.structs.replace(holder, notes=(*holder.notes, note))
    return msgspec.structs.replace(policy, nearby=None), [noted if each is holder else each for each in extensions]
