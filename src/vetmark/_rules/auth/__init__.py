"""Rules on an HTTP server's authorization."""

from vetmark._rules.auth import metadata, trials
from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = (
    metadata.NO_LOGIN,
    metadata.BROKEN_METADATA,
    metadata.FOREIGN_RESOURCE,
    metadata.WEAK_PKCE,
    metadata.CLEAR_TEXT,
    metadata.UNSAFE_URL,
    metadata.POINTS_INWARD,
    metadata.BROAD_SCOPE,
    trials.MADE_UP_TOKEN,
    trials.OTHER_AUDIENCE,
    trials.FOREIGN_ORIGIN,
    trials.FOREIGN_HOST,
    trials.PASSTHROUGH,
    trials.CONFUSED_DEPUTY,
    trials.LOOSE_REDIRECT,
    trials.REUSABLE_STATE,
)
