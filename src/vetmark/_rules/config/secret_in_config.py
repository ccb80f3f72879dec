from collections.abc import Iterator

from vetmark._rules.config.quoting import claim_on
from vetmark._targets.entry import ConfiguredServer, Secret
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="secret-in-config",
    title="A secret is written into the config",
    severity="medium",
    why=(
        "Configs get committed, synced and pasted into bug reports, and any server that can read files can read this "
        "one. It is high where the value has the shape of a known provider's token."
    ),
    fix=(
        "Refer to a variable or to the client's secret store, or start the server through a secret manager. "
        "Replace the secret if the file was ever shared."
    ),
    owasp=("MCP01:2025",),
    cwe=(312,),
    flagged='"env": {"DB_PASSWORD": "tr0ub4dor-and-3"}',
    quiet='"env": {"DB_PASSWORD": "${env:DB_PASSWORD}"}',
)


def check(server: ConfiguredServer) -> Iterator[Claim]:
    first_of_each: dict[str, Secret] = {}
    for secret in server.secrets:
        if secret.likelihood in ("certain", "possible"):
            first_of_each.setdefault(secret.value.text, secret)
    for secret in first_of_each.values():
        certain = secret.likelihood == "certain"
        what = f"a secret ({secret.kind})" if secret.kind else "a secret" if certain else "what may be a secret"
        yield claim_on(
            server,
            secret.value,
            RULE,
            f"In plain text, {secret.name} holds {what}.",
            cause=f"{secret.name} {secret.kind}",
            severity="high" if secret.is_token else None,
            missing="" if certain else "a sign, other than its random look, that the value grants access",
            even_if_disabled=True,
        )
