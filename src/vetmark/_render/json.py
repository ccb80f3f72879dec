"""The JSON report."""

import json

import msgspec

from vetmark.model import Report


def render_json(report: Report) -> str:
    """ASCII only: a lone surrogate survives, and no control or bidi character reaches a terminal."""
    return json.dumps(msgspec.to_builtins(report), indent=2).replace("\x7f", "\\u007f") + "\n"
