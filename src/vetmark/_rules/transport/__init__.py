"""Rules on how a server listens and connects."""

from vetmark._rules.transport import exposure, handling
from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = (
    exposure.OPEN_LISTENER,
    exposure.NO_HOST_CHECK,
    exposure.WILDCARD_CORS,
    exposure.FAILS_OPEN,
    handling.TOKEN_FORWARDED,
    handling.AUDIENCE,
    handling.SECRET_LOGGED,
    handling.RESPONSE_LOGGED,
    handling.TLS_OFF,
    handling.NO_AUDIT_LOG,
)
