"""What a file holds that a server wants and was not given."""

import functools
import json
import posixpath

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from vetmark._startup.stand_ins.replies import GRANTED
from vetmark._startup.values import STAND_IN_DOMAIN, holds_a_login, value_for

_YEAR_2100 = 4102444800


def stand_in_file(path: str) -> bytes:
    if holds_a_login(path):
        return json.dumps(_login(is_a_users="token" in posixpath.basename(path).lower())).encode()
    return b"{}\n" if path.endswith((".json", ".yaml", ".yml")) else b""


def _login(is_a_users: bool) -> dict[str, object]:
    """At once an OAuth client's file, a saved token and a service account's key. Only the sink accepts it."""
    url = value_for("url")
    client = {
        "client_id": "sample",
        "client_secret": "sample",
        "auth_uri": f"{url}/auth",
        "token_uri": f"{url}/token",
        "redirect_uris": ["http://localhost"],
    }
    return {
        "type": "authorized_user" if is_a_users else "service_account",
        "installed": client,
        **client,
        **dict.fromkeys(("token", "access_token", "accessToken", "refresh_token", "refreshToken", "apiKey"), GRANTED),
        "expiry": "2100-01-01T00:00:00Z",
        **dict.fromkeys(("expiry_date", "expires_at", "expiresAt"), 1000 * _YEAR_2100),
        "project_id": "sample",
        "client_email": f"user@{STAND_IN_DOMAIN}",
        "private_key": _private_key(),
    }


@functools.cache
def _private_key() -> str:
    key = rsa.generate_private_key(65537, 2048)
    encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(encoding, form, serialization.NoEncryption()).decode()
