"""What a tool does that some text says to call."""

from functools import lru_cache

from vetmark._surface.capabilities import profile_tools
from vetmark.model import Surface

_BY_OPERATION = {
    "destroy": "destroys",
    "overwrite": "overwrites",
    "send": "sends",
    "pay": "pays",
    "shell": "runs",
    "code": "runs",
}


@lru_cache(maxsize=4096)
def operation_of(name: str, description: str) -> str:
    """One of destroys, overwrites, sends, pays, runs, writes and reads. A tool that is not listed has only its name."""
    (profile,) = profile_tools(Surface(tools=({"name": name, "description": description},)), {})
    is_harmless = profile.operation in ("read", "view", "compute", "unclear")
    return _BY_OPERATION.get(profile.operation) or ("reads" if is_harmless else "writes")
