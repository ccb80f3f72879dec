"""Names the MCP App, a page that the client shows, to which a field belongs."""

from vetmark._rules.text.facts import Field
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.json_values import as_object


def uri_of(field: Field) -> str:
    entry = as_object(field.entry.value)
    uri = (
        entry.get("uri") or as_object(entry, "params").get("uri") or as_object(entry, "_meta", "ui").get("resourceUri")
    )
    return uri if isinstance(uri, str) else ""


def label_of(field: Field) -> str:
    return f"The app {one_line(uri, 80)}" if (uri := uri_of(field)) else field.holder.label
