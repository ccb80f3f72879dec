from vetmark.model._base import Record


class ToolRef(Record, frozen=True):
    server: str
    tool: str


class Flow(Record, frozen=True, kw_only=True):
    """A hypothesis: a chain of tools by which an outsider's text could do harm. It is not a finding."""

    source: ToolRef
    sink: ToolRef
    hypothesis: str
    mitigation: str
