"""Recognises a read of a header of the request that the server was sent."""

import re

from vetmark._code import ir
from vetmark._code.survey.frames import constant_text, last_name
from vetmark._code.survey.resolver import Resolver
from vetmark._code.survey.things import Ref

CREDENTIAL_HEADER = re.compile(r"authorization|[\w-]*(?:api[-_]?key|token|secret|auth)[\w-]*")
_GETTERS = frozenset({"get", "Get", "header", "getHeader", "getlist"})
_REQUEST = re.compile(r"(?i)_?(?:req|request|ctx|context|c)")
_NOT_INBOUND = re.compile(
    rb"(?i)(?:this|self|\w*res|\w*resp\w*|\w*session|\w*client|\w*options|opts|\w*config|init|err\w*)\??\."
)
_FROM_REQUEST = re.compile(rb"(?i)\b(?:req|request|scope|requestInfo)\b|get_http_")


def header_read(resolver: Resolver, ref: Ref) -> str | None:
    """The header's name, in lower case."""
    node = ref.node
    if isinstance(node, ir.Call) and isinstance(node.callee, ir.Member) and node.callee.name in _GETTERS:
        owner, name = node.callee.owner, constant_text(node.arguments[0]) if node.arguments else None
        if name and _REQUEST.fullmatch(last_name(owner)):
            return name.lower()
    elif isinstance(node, ir.Member | ir.Index):
        owner, name = node.owner, last_name(node)
        if name.lower() in ("host", "hostname") and last_name(owner) in ("req", "request"):
            return "host"
    else:
        return None
    return name.lower() if name and name not in _GETTERS and are_headers(resolver, ref.to(owner)) else None


def are_headers(resolver: Resolver, ref: Ref) -> bool:
    node = ref.node
    if isinstance(node, ir.Call):
        return last_name(node.callee) in ("get_http_headers", "headers") or (
            last_name(node.callee) in ("dict", "Headers") and bool(_FROM_REQUEST.search(ref.code))
        )
    if not isinstance(node, ir.Name):
        return last_name(node) in ("headers", "Header") and not _NOT_INBOUND.match(ref.code)
    if not (node.name.startswith("%") or "header" in node.name.lower()):
        return False
    frame = resolver.declaring(ref, node.name)
    assigned = resolver.definitions(ref, node.name, frame)[0] if frame else []
    return any(
        not isinstance(each.node, ir.Name | ir.RecordOf) and b"eader" in each.code and _FROM_REQUEST.search(each.code)
        for each in assigned
    )
