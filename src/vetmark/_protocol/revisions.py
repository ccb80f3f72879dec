"""The revisions of the protocol, and the names that the stateless one brought."""

from vetmark._untrusted.json_values import as_object
from vetmark.model._base import JsonObject

STATELESS = "2026-07-28"
WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
REVISIONS = (STATELESS, *WITH_HANDSHAKE)

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO_KEY = "io.modelcontextprotocol/clientInfo"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel"
SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"

UI_EXTENSION = "io.modelcontextprotocol/ui"
SKILLS_EXTENSION = "io.modelcontextprotocol/skills"

METHOD_NOT_FOUND = -32601
STATELESS_ERRORS = (-32020, -32021, -32022)

_ENVELOPE = ("resultType", "ttlMs", "cacheScope")


def without_envelope(content: JsonObject) -> JsonObject:
    """An exchange, without what the stateless era adds to every result."""
    result = {key: value for key, value in as_object(content.get("result")).items() if key not in _ENVELOPE}
    if isinstance(meta := result.get("_meta"), dict):
        result["_meta"] = {key: value for key, value in meta.items() if key != SERVER_INFO_KEY}
        if not result["_meta"]:
            del result["_meta"]
    return content | {"result": result}
