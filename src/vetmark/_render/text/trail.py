"""A verified trail, for a terminal."""

from collections.abc import Iterator
from datetime import UTC, datetime

from rich.console import Group, RenderableType
from rich.text import Text

from vetmark._render.terminal import BLANK, OUTCOME_STYLES, Row, indented, joined, labelled, line
from vetmark._untrusted.wording import count, listed
from vetmark.model._score import band_of
from vetmark.model._trust import AnchorCheck, Assessment, ChainCheck, Head, History, TrailEntry


def render_history(history: History) -> RenderableType:
    parts: list[RenderableType] = [line(history.server, "bold underline")]
    before: Assessment | None = None
    for entry in history.entries:
        anchors = [("Anchor", anchor_line(each)) for each in history.anchors if each.entry == entry.sequence]
        parts += [BLANK, _heading(entry), indented(labelled([*_rows(entry, before), *anchors], 8))]
        before = entry.credential_subject
    return Group(*parts, BLANK, render_outcome(history))


def render_outcome(history: History) -> RenderableType:
    issuers = dict.fromkeys(entry.issuer for entry in history.entries)
    outcome = line("VERIFIED" if history.outcome == "pass" else "INCOMPLETE", OUTCOME_STYLES[history.outcome])
    signed = f"{count(len(history.entries), 'entry', 'entries')} of {history.server}, signed by {listed(issuers)}"
    anchors = (joined(line(f"TrailEntry {each.entry}:"), anchor_line(each), separator=" ") for each in history.anchors)
    newest = joined(line("Newest:"), _heading(history.entries[-1]))
    on_chain = [_chain_line(history.chain)] if history.chain else []
    return Group(joined(outcome, line(signed)), indented(newest, _end_line(history.head), *anchors, *on_chain))


def _chain_line(check: ChainCheck) -> Text:
    if check.unchecked:
        return line(f"The chain was not checked for a rollback: {check.unchecked}", "yellow")
    since = f" from block {check.first_block} on" if check.first_block else ""
    if check.attested is None:
        return line(f"No head is attested on {check.network}{since}, so it cannot show a rollback.", "yellow")
    return line(f"The last head attested on {check.network}{since} is that of entry {check.attested}.")


def _end_line(head: Head | None) -> Text:
    if not head:
        return line("Its end is unproved: no signed head names its last entry, so newer ones may be missing.", "yellow")
    days = max((datetime.now(UTC) - datetime.fromisoformat(head.valid_from)).days, 0)
    return line(f"Signed head: {count(days, 'day')} old. It ended at entry {head.length} on {head.valid_from}.")


def anchor_line(check: AnchorCheck) -> Text:
    if check.unchecked:
        return line(f"the anchor from {check.authority} was not checked: {check.unchecked}", "yellow")
    return line(f"existed by {check.time}")


def _heading(entry: TrailEntry) -> Text:
    audit = entry.credential_subject
    score = line("no score") if audit.score is None else line(f"{audit.score}/100", f"bold {band_of(audit.score)}")
    return joined(line(f"#{entry.sequence}", "bold"), line(entry.valid_from), line(audit.version or ""), score)


def _rows(entry: TrailEntry, before: Assessment | None) -> Iterator[Row]:
    audit = entry.credential_subject
    yield "Issuer", line(f"{entry.issuer}, with {audit.scanner}")
    if audit.server_did:
        yield "Its DID", line(audit.server_did)
    if audit.artifact_sha256:
        yield "Bytes", line(audit.artifact_sha256 + (f", commit {audit.commit[:12]}" if audit.commit else ""))
    yield "Surface", line(f"{audit.surface_sha256} ({count(len(audit.tools), 'tool')}, {audit.surface_origin})")
    if decision := audit.decision:
        until = f", until {decision.expires}" if decision.expires else ""
        yield "Decision", line(f"{decision.outcome} by {decision.reviewer} on {decision.date}{until}", "bold")
    yield (
        "Findings",
        line(listed(f"{number} {severity}" for severity, number in audit.finding_counts.items()) or "none"),
    )
    yield from (("", line(f"{each.severity} {each.rule} {each.location}: {each.message}")) for each in audit.findings)
    if gaps := [f"{check} {status}" for check, status in audit.coverage.items() if status != "done"]:
        yield "Gaps", line(listed(gaps))
    if before:
        yield "Changed", line("; ".join(_changes(before, audit)) or "nothing")


def _changes(old: Assessment, new: Assessment) -> Iterator[str]:
    for name, was, now in (("score", old.score, new.score), ("version", old.version, new.version)):
        if was != now:
            yield f"{name} {'none' if was is None else was} → {'none' if now is None else now}"
    if old.artifact_sha256 != new.artifact_sha256:
        yield "other bytes" + (" under the same version" if new.version and old.version == new.version else "")
    if old.surface_origin != new.surface_origin:
        yield f"listed from {new.surface_origin}, not {old.surface_origin}"
    yield from _surface_changes(old, new)
    if moved := [check for check, status in new.coverage.items() if old.coverage.get(check) != status]:
        yield f"coverage of {listed(moved)}"
    if old.scanner != new.scanner:
        yield "the scanner"


def _surface_changes(old: Assessment, new: Assessment) -> Iterator[str]:
    is_same_source = old.artifact_sha256 == new.artifact_sha256 and old.surface_origin == new.surface_origin == "source"
    if is_same_source and old.surface_sha256 != new.surface_sha256:
        yield "what the scanner reads in the same bytes"
        return
    by_verb = {
        "added": [name for name in new.tools if name not in old.tools],
        "removed": [name for name in old.tools if name not in new.tools],
        "changed": [name for name, digest in new.tools.items() if old.tools.get(name, digest) != digest],
    }
    yield from (f"tools {verb}: {listed(names, 8)}" for verb, names in by_verb.items() if names)
    if old.surface_sha256 != new.surface_sha256 and old.tools == new.tools:
        yield "its instructions, prompts or resources"
