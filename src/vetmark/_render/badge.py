"""An SVG badge for the newest record of a trail."""

from xml.sax.saxutils import escape

from vetmark._untrusted.escape import one_line
from vetmark.model._score import band_of
from vetmark.model._trust import TrailEntry

_COLOURS = {"green": "#1a7f37", "yellow": "#9a6700", "red": "#cf222e"}
_GREY = "#6e7781"
_LETTER_WIDTH = 6.6
_LABEL = "vetmark"


def render_badge(entry: TrailEntry) -> str:
    """It names the version and the day, as a score holds for nothing else."""
    audit = entry.credential_subject
    if audit.decision and audit.decision.outcome == "refused":
        result, colour = "refused", _COLOURS["red"]
    elif audit.score is None:
        result, colour = "no score", _GREY
    else:
        result, colour = f"{audit.score}/100", _COLOURS[band_of(audit.score)]
    text = " · ".join(filter(None, (result, one_line(audit.version or "", 24), one_line(entry.valid_from[:10]))))
    left, right = (round(len(each) * _LETTER_WIDTH) + 12 for each in (_LABEL, text))
    return f"""<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img">
<title>{_LABEL}: {escape(text)}</title>
<rect width="{left + right}" height="20" rx="3" fill="{colour}"/>
<path d="M3 0h{left - 3}v20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="#424a53"/>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">
<text x="{left / 2}" y="14">{_LABEL}</text>
<text x="{left + right / 2}" y="14">{escape(text)}</text>
</g>
</svg>
"""
