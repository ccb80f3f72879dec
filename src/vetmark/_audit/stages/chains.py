"""Joins the permission settings to the flows: which attack chains would run with nobody asked."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._extensions.permissions.decisions import allowing, is_held_back, is_sandboxed
from vetmark._rules.config.facts import UnaskedChain
from vetmark._rules.config.quoting import quote_permission, quote_word
from vetmark._rules.registry import apply_rules
from vetmark._surface.capabilities import profile_tools
from vetmark._surface.flows import flows_among
from vetmark._targets.approvals import ALL_TOOLS
from vetmark.model import Evidence, Flow, Surface
from vetmark.model._capabilities import ToolProfile
from vetmark.model._claims import Claim
from vetmark.model._extension import Extension, Permission, Reach
from vetmark.model._flows import ToolRef

# What every coding agent has of its own, described as a server would.
_BUILT_IN: dict[Reach, tuple[str, str]] = {
    "shell": ("Run a shell command.", "command"),
    "fetch": ("Fetch any URL and return the page.", "url"),
    "read": ("Read any file on this machine.", "path"),
}


class Approval(NamedTuple):
    quote: Evidence
    holder: int | Extension
    """Whose report the setting belongs in. A server goes by its number."""


class Chains(NamedTuple):
    flows: list[Flow]
    """Those among servers' tools alone, marked as unasked."""
    claims: dict[tuple[str, str], list[Claim]]
    """By the kind and target of the settings."""
    on_entries: dict[int, list[Claim]]
    """By the number of the server whose own entry approves the last step."""


def unasked_chains(
    dossiers: Sequence[Dossier], groups: Sequence[Sequence[int]], extensions: Sequence[Extension]
) -> Chains:
    chains = Chains([], {}, {})
    for client, settings in _contexts(dossiers, extensions):
        for group in (*groups, ()):
            servers = {n: dossiers[n] for n in group if (own := dossiers[n].configured) and own.entry.client == client}
            if servers or not group:
                _join(client, servers, settings, chains)
    return chains


def _contexts(dossiers: Sequence[Dossier], extensions: Sequence[Extension]) -> Iterator[tuple[str, list[Extension]]]:
    """The settings that hold together. Those of two projects that the user named never do."""
    found: dict[tuple[str, Path | None], list[Extension]] = {}
    for each in (each for each in extensions if each.kind == "settings"):
        found.setdefault((each.client, each.root if each.scope == "named" else None), []).append(each)
    yield from ((client, settings) for (client, _), settings in found.items())
    clients = {each.configured.entry.client for each in dossiers if each.configured}
    yield from ((client, []) for client in sorted(clients - {client for client, _ in found}))


def _join(client: str, servers: Mapping[int, Dossier], settings: Sequence[Extension], chains: Chains) -> None:
    own = client or "the agent"
    tools: dict[str, list[ToolProfile]] = {}
    approvals: dict[ToolRef, Approval] = {}
    for name, profile, approval in (*_of_servers(servers, settings), *_built_in(own, settings)):
        tools.setdefault(name, []).append(profile)
        approvals[ToolRef(name, profile.name)] = approval
    flows, _ = flows_among(tools)
    chains.flows.extend(
        msgspec.structs.replace(flow, unasked=True) for flow in flows if all(step.server != own for step in flow.steps)
    )
    if not flows or flows[0].priority == "low":
        return
    needed = [approvals[ToolRef(step.server, step.tool)] for step in flows[0].steps if step.role != "locate"]
    holder = needed[-1].holder
    claims = apply_rules("config", UnaskedChain(flows[0], [_as_seen_from(holder, each) for each in needed]))
    if isinstance(holder, int):
        chains.on_entries.setdefault(holder, []).extend(claims)
    else:
        chains.claims.setdefault((holder.kind, holder.target), []).extend(claims)


def _of_servers(
    servers: Mapping[int, Dossier], settings: Sequence[Extension]
) -> Iterator[tuple[str, ToolProfile, Approval]]:
    for number, dossier in servers.items():
        assert dossier.configured
        entry = dossier.configured.entry
        # The guard asks by itself, once an outsider's text has come in.
        if entry.disabled or entry.guard:
            continue
        held = [
            each for each in settings if each.scope in ("user", "system") or entry.workspace.is_relative_to(each.root)
        ]
        for profile in dossier.profiles:
            word = next((word for word in entry.approvals if word.text in (ALL_TOOLS, profile.name)), None)
            if approval := _approval(held, "mcp", entry.name, profile.name):
                yield entry.name, profile, approval
            elif word and not is_held_back(_rules(held), "mcp", entry.name, profile.name):
                yield entry.name, profile, Approval(quote_word(dossier.configured, word), number)


def _rules(settings: Sequence[Extension]) -> list[Permission]:
    return [permission for each in settings for permission in each.permissions]


def _built_in(name: str, settings: Sequence[Extension]) -> Iterator[tuple[str, ToolProfile, Approval]]:
    sandboxed = is_sandboxed(_rules(settings))
    for reach, profile in zip(_BUILT_IN, _built_in_profiles() if settings else (), strict=False):
        if not (sandboxed and reach == "shell") and (approval := _approval(settings, reach)):
            yield name, profile, approval


@cache
def _built_in_profiles() -> tuple[ToolProfile, ...]:
    tools = tuple(
        {"name": name, "description": text, "inputSchema": {"properties": {parameter: {"type": "string"}}}}
        for name, (text, parameter) in _BUILT_IN.items()
    )
    return profile_tools(Surface(tools=tools), {})


def _approval(settings: Sequence[Extension], reach: Reach, server: str = "", tool: str = "") -> Approval | None:
    permission = allowing(_rules(settings), reach, server, tool)
    holder = next((each for each in settings if any(own is permission for own in each.permissions)), None)
    return Approval(quote_permission(permission), holder) if permission and holder else None


def _as_seen_from(holder: int | Extension, approval: Approval) -> Evidence:
    """A setting in another file than the finding's is cited by its whole path."""
    quote = approval.quote
    if approval.holder is holder or isinstance(approval.holder, int) or not quote.location:
        return quote
    return msgspec.structs.replace(quote, location=msgspec.structs.replace(quote.location, file=approval.holder.target))
