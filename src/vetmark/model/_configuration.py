from vetmark.model._base import Record


class Configuration(Record, frozen=True, kw_only=True):
    """A server's entry in a client's config, as it was written, with secrets redacted."""

    client: str
    file: str
    line: int
    disabled: bool = False
    command: tuple[str, ...] = ()
    url: str | None = None
    resolved: str = ""
    """What would really run, such as `npm:notes-mcp@1.2.3`."""
    settings: dict[str, str] = {}
    """Variables and headers that hold no secret."""
    secrets: tuple[str, ...] = ()
    """The names of those that do."""
