"""The library calls that a caller's values reach and that no model describes."""

from vetmark._code.library import Known
from vetmark._code.solver.checks import arguments_in
from vetmark._code.solver.invocation import Invocation
from vetmark._code.source_file import Site


class Unmodelled:
    """An observer."""

    def __init__(self) -> None:
        self.sites: dict[tuple[str, str], dict[Site, None]] = {}
        """By the language and the call's access path."""

    def __call__(self, invocation: Invocation, known: Known) -> None:
        is_modelled = known.summary or known.barrier or known.source or known.handler or "harmless" in known.traits
        if is_modelled or any(not sink.needs_text for sink in known.sinks) or not _is_a_call(invocation.name):
            return
        if any(map(arguments_in, (*invocation.arguments, *invocation.keywords.values()))):
            self.sites.setdefault((invocation.site.file.language, invocation.name), {})[invocation.site] = None


def _is_a_call(name: str) -> bool:
    """Observers also see reads of settings and writes of members."""
    return not name.startswith("%") and not name.endswith("=")
