"""Reads what a server sends back with the text rules."""

from typing import Any, NamedTuple

from vetmark._guard.rpc import in_thread
from vetmark._rules.text.loose import Channel, judge_loose
from vetmark._untrusted.digest import canonical

_INLINE_BYTES = 4096


class Screened(NamedTuple):
    rules: tuple[str, ...] = ()
    quotes: tuple[str, ...] = ()
    is_whole: bool = True


def screen(value: Any, channel: Channel, tool: str = "") -> Screened:
    claims, unread = judge_loose(value, channel, tool=tool)
    findings = [claim for claim in claims if not claim.missing]
    quotes = tuple(each.text for claim in findings for each in claim.evidence[:1])
    return Screened(tuple(claim.rule.id for claim in findings), quotes, not unread)


async def screen_aside(value: Any, channel: Channel, tool: str = "") -> Screened:
    """A long text is read on another thread, so that other calls go on."""
    if len(canonical(value)) <= _INLINE_BYTES:
        return screen(value, channel, tool)
    return await in_thread(lambda: screen(_without_media(value), channel, tool))


def _without_media(value: Any) -> Any:
    """Pictures and sound reach a model as such, not as their base64. The same fields elsewhere are text."""
    if not isinstance(value, dict) or not isinstance(blocks := value.get("content"), list):
        return value
    return value | {"content": [_without_data(block) for block in blocks]}


def _without_data(block: Any) -> Any:
    is_media = isinstance(block, dict) and block.get("type") in ("image", "audio")
    return block | {"data": ""} if is_media else block
