"""Sentences for a reviewer to take or to rewrite."""

import shlex
from collections.abc import Sequence

from vetmark._approval.pinning import Audited
from vetmark._confine.wording import describe
from vetmark._untrusted.wording import count, listed
from vetmark.model._credentials import UNKNOWN, Credential
from vetmark.model._lock import Pin


def blast_radius(now: Audited, credentials: Sequence[Credential]) -> str:
    """Empty where nothing is known of its tools."""
    tools = now.server.capabilities
    if not tools:
        return ""
    powers = {
        "run code or commands": [name for name, tool in tools.items() if tool.effect == "execute"],
        "do what cannot be undone": [
            name for name, tool in tools.items() if tool.irreversible and tool.effect != "execute"
        ],
        "change data": [name for name, tool in tools.items() if tool.effect == "write" and not tool.irreversible],
        "read private data": [name for name, tool in tools.items() if tool.private and tool.effect == "read"],
        "send data to others": [name for name, tool in tools.items() if tool.egress],
    }
    can = [f"{power} ({listed(names, 2)})" for power, names in powers.items() if names] or ["only read public data"]
    sentences = [f"A misled agent could {', '.join(can[:-1])}{' and ' if can[1:] else ''}{can[-1]}."]
    if ingress := [name for name, tool in tools.items() if tool.ingress]:
        sentences.append(f"Other people's text reaches the model through {listed(ingress, 2)}.")
    held = listed((row.service if row.service != UNKNOWN else row.names[0] for row in credentials), 4)
    reach = "all that the user's account can reach on this machine" if now.pin.sha256 else "all that is sent to it"
    sentences.append(
        f"If the server itself turned hostile, it would have {f'the credentials for {held}, and ' * bool(held)}{reach}."
    )
    if now.pin.profile:
        sentences.append(f"Confined by the guard, {'; '.join(describe(now.pin.profile))}.")
    return " ".join(sentences)


def scope(pin: Pin) -> str:
    setup = pin.setup
    what = " ".join(filter(None, [pin.name if pin.name != "." else "This folder", pin.version]))
    started = shlex.join(setup.command + setup.arguments) or setup.url
    parts = [
        f"{what}, with {count(len(pin.tools), 'tool')}",
        started and f"started {'as' if setup.command or setup.url else 'with'} {started}",
        setup.settings and f"with the pinned values of {listed(setup.settings, 6)}",
        setup.secrets and f"given {listed(setup.secrets, 6)}",
    ]
    return ", ".join(part for part in parts if part) + "."
