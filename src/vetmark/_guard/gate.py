"""The rules of the conversation: which calls are denied, and which need consent."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from vetmark._guard.audit_log import AuditLog
from vetmark._guard.consent import Act, Consent
from vetmark._guard.downstream import Call
from vetmark._guard.rpc import Refused
from vetmark._guard.taint import Taint
from vetmark._untrusted.escape import one_line
from vetmark.model import Capability
from vetmark.model._policy import GuardPolicy


class Gate:
    def __init__(self, policy: GuardPolicy, taint: Taint, consent: Consent, log: AuditLog) -> None:
        self._policy, self._taint, self._consent, self._log = policy, taint, consent, log
        self.enforces = policy.mode == "enforce"

    def hides(self, server: str, tool: str) -> bool:
        return self.enforces and _is_named(self._policy.deny, server, tool)

    def is_ingress(self, server: str, tool: str, capability: Capability) -> bool:
        return capability.ingress or _is_named(self._policy.ingress, server, tool)

    async def admit(self, call: Call, server: str, tool: str, arguments: Any, capability: Capability) -> None:
        """Returns once the call may be made, and is logged. Raises Refused."""
        denied, why = _is_named(self._policy.deny, server, tool), self._why_ask(server, tool, capability)
        consent = unenforced = None
        if not self.enforces:
            unenforced = "deny" if denied else "ask" if why else None
        elif denied:
            raise Refused(f"the policy denies the tool {one_line(tool, 130)}.")
        elif why:
            consent = await self._consent.obtain(call, Act(server, tool, arguments, why))
        self._log.write("call", server, tool=tool, arguments=arguments, consent=consent, would=unenforced)

    def _why_ask(self, server: str, tool: str, capability: Capability) -> str:
        if _is_named(self._policy.ask, server, tool):
            return "The policy asks before each use of this tool."
        powers = (
            ("send data out", capability.egress),
            ("run code", capability.effect == "execute"),
            ("do what cannot be undone", capability.irreversible),
        )
        can = [words for words, applies in powers if applies]
        if not can or _is_named(self._policy.allow, server, tool) or not (source := self._taint.source()):
            return ""
        return f"It can {' and '.join(can)}, and other people's text has entered the conversation through {source}."


def _is_named(patterns: Sequence[str], server: str, tool: str) -> bool:
    """A tool's name may hold a slash, and must not pass for another server's."""
    return bool(patterns) and any(fnmatchcase(f"{server}/{tool}" if "/" in each else tool, each) for each in patterns)
