from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import Any

from vetmark._protocol.urls import origin_of, resolve
from vetmark._rules.text.facts import Field
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.json_values import as_object
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="remote-schema",
    title="A schema refers to a document outside itself",
    severity="medium",
    why="A validator that follows the reference makes a request of the server's choosing from the user's machine. "
    "What comes back was never reviewed or pinned. The specification forbids clients to fetch it unasked.",
    fix="Check that your client does not follow it. If the server is yours, move the definition into $defs.",
    owasp=("MCP03:2025",),
    cwe=(918, 829),
    flagged='"$ref": "https://schemas.test/order.json"',
    quiet='"$ref": "#/$defs/order"',
)
KEYS = ("$ref", "$dynamicRef")

_FETCHED = ("http:", "https:", "ftp:", "file:", "//", "\\\\")
_INSTANCES = frozenset({"examples", "default", "const", "enum"})
"""Keywords that hold values, in which `$ref` is only data."""
_DIALECTS = "json-schema.org"
"""Validators come with these."""
_MOST_BUNDLED = 100


def check(field: Field) -> Iterator[Claim]:
    if field.key.text not in KEYS:
        return
    path, reference = field.path, field.value
    if path[0] not in ("inputSchema", "outputSchema") or not isinstance(reference, str) or reference.startswith("#"):
        return
    if any(key in _INSTANCES and above not in ("properties", "$defs") for above, key in pairwise(path)):
        return
    schema = field.entry.value[path[0]]
    base = _id_of(schema)
    target = resolve(base, reference.strip()).partition("#")[0]
    origin = origin_of(target)
    if not target.lower().startswith(_FETCHED) or (origin and origin.host == _DIALECTS) or _is_bundled(target, schema):
        return
    message = f"{field.holder.label} takes part of its schema from {one_line(target, 100)}."
    yield field.claim(RULE, message, target, field.quote(reference))


def _is_bundled(target: str, schema: Any) -> bool:
    """A schema may carry others under their own addresses."""
    base = _id_of(schema)
    carried = chain(as_object(schema, "$defs").values(), as_object(schema, "definitions").values())
    ids = filter(None, map(_id_of, islice(carried, _MOST_BUNDLED)))
    return target == base or any(resolve(base, each) == target for each in ids)


def _id_of(schema: Any) -> str:
    given = as_object(schema).get("$id")
    return given.partition("#")[0] if isinstance(given, str) else ""
