from collections.abc import Iterator

from vetmark._rules.config.facts import UnaskedChain
from vetmark._untrusted.wording import listed
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="unconfirmed-chain",
    title="An attack chain in which nothing asks",
    severity="high",
    why=(
        "One tool reads what an outsider wrote, another runs code or sends data away, and the settings let every step "
        "run unasked. Only the model then stands between planted text and the harm. The client's own shell and web "
        "tools count too. It is medium where the text is hard to plant, or the harm is slight."
    ),
    fix="Have the last step confirmed: take it off the allow list, or add a rule that asks for it.",
    owasp=("MCP02:2025", "MCP06:2025"),
    cwe=(862,),
    flagged='"allow": ["WebFetch", "Bash"]',
    quiet='"allow": ["WebFetch", "Bash(npm test)"]',
)

_HARMS = {"execute": "run code", "leak": "send private data away", "overwrite": "overwrite files", "destroy": "destroy"}


def check(chain: UnaskedChain) -> Iterator[Claim]:
    flow, quotes = chain.flow, chain.quotes
    steps = [f"{step.server}/{step.tool}" for step in flow.steps if step.role not in ("locate", "stage")]
    yield Claim(
        rule=RULE,
        message=f"Text planted in {flow.planted_in} can {_HARMS[flow.harm]} with nobody asked, by {listed(steps)}.",
        cause=flow.harm,
        evidence=tuple(dict.fromkeys(quotes)),
        location=quotes[-1].location,
        severity="high" if flow.priority == "high" else "medium",
    )
