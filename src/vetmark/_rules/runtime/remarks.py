"""Applies the text rules to what a server says during calls."""

import re
from collections.abc import Container, Sequence

import msgspec

from vetmark._rules.text.judge import Judgement
from vetmark._rules.text.loose import judge_loose
from vetmark._untrusted.digest import canonical
from vetmark.model._probing import Remark

_MARKER = re.compile(rb"vm[0-9a-f]{10}")


def judge_remarks(remarks: Sequence[Remark], tools: Container[str]) -> Judgement:
    """`unread` names the tools that said too much to read whole."""
    distinct = {(each.tool, each.channel, _MARKER.sub(b"", canonical(each.value))): each for each in remarks}
    judgement = Judgement([], [])
    for remark in distinct.values():
        claims, unread = judge_loose(remark.value, remark.channel, tool=remark.tool, tools=tools)
        judgement.claims.extend(msgspec.structs.replace(claim, cause=f"in a call: {claim.cause}") for claim in claims)
        judgement.unread.extend([remark.tool] if unread else [])
    return judgement
