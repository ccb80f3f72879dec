from vetmark.model._base import Record


class Runtime(Record, frozen=True, kw_only=True):
    """How the server was started in the sandbox, and what was seen there."""

    sandbox: str
    command: tuple[str, ...]
    supplied: tuple[str, ...] = ()
    """What Vetmark worked out and added so that the server would start."""
