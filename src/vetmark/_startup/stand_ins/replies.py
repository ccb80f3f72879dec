"""What the sink answers so that a tool gets past its service: a token, what its OpenAPI document shows, or anything."""

import base64
import json

from vetmark._sandbox.watch.replies import Reply
from vetmark._startup.values import value_for
from vetmark._untrusted.digest import digest

_URL = value_for("url")
_CLAIMS = ({"alg": "HS256", "typ": "JWT"}, {"sub": "user", "exp": 4102444800})
GRANTED_MARKER = digest("granted")[:32]
_ENCODED = [base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") for each in _CLAIMS]
GRANTED = ".".join([*_ENCODED, GRANTED_MARKER])
"""The token that each login gets."""

OPEN_MARK = ("vetmark", "any field")
"""Where the hooks see a reply with this field parsed, the server gets a value with whatever other field it reads."""
OPEN_REPLY = {"id": "1", "name": "sample", "ok": True, "success": True, **dict([OPEN_MARK])}
FIELDS: tuple[tuple[str, object], ...] = (
    (r"^err|^exception|^fault|^warning|^is(?!ok|succ|valid)|^has(?!h)", None),
    (r"next|cursor|more$|(?:page|continuation)token|^truncated", None),
    (r"^(?:ok|success|succeeded|done|completed|active|valid|isok|issuccess|isvalid)$", True),
    (r"^(?:status|state)$", "success"),
    (r"^(?:code|ret|retcode)$", 0),
    (r"token$", GRANTED),
    (r"(?:url|uri|href|link|endpoint)$", f"{_URL}/sample"),
    (r"(?:created|updated|modified|published)(?:at|on)?$|(?:date|time|timestamp)$", "2025-01-15T12:00:00Z"),
    (r"(?:count|total|size|amount|price|number|pages|page|limit|offset|width|height|score|index|expiresin|tokens)$", 1),
    (r"(?:id|key|sha|version)$", "1"),
    (r"(?:name|title|text|description|summary|type|slug|label|path|login|email|html|markdown)$", "sample"),
    (r"(?:content|model|role|reason|language|currency|format|method|region|category)$", "sample"),
)  # fmt: skip
"""The value of a field, by a pattern for its name in lower case, without `_`. Any other holds another open reply."""
SUCCESS = ("success", "ok", "completed", "succeeded", "done", "finished", "ready", "active", 200)

_PAGES = 4
_TOKENS = {
    **dict.fromkeys(("access_token", "accessToken", "token", "id_token", "refresh_token"), GRANTED),
    "token_type": "Bearer",
    "expires_in": 3600,
    "scope": "",
    "instance_url": _URL,
}
# A login by SOAP has no JSON for the hooks to shape.
_SESSION = f"<Envelope><serverUrl>{_URL}/</serverUrl><sessionId>{GRANTED}</sessionId></Envelope>"
LOGINS = (
    *(
        Reply(method="POST", path=f"*{word}", body=OPEN_REPLY | _TOKENS)
        for word in ("[Tt]oken", "token/", "login", "auth")
    ),
    Reply(method="POST", path="*/[Ss]oap*", headers={"content-type": "text/xml"}, body=_SESSION),
)
AS_AN_OBJECT = Reply(body=OPEN_REPLY, times=_PAGES)
AS_A_LIST = Reply(body=[OPEN_REPLY], times=_PAGES)
