import re
from collections.abc import Iterator

from vetmark._rules.text.apps import label_of, uri_of
from vetmark._rules.text.facts import Field
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.json_values import as_list, as_object
from vetmark._untrusted.pointer import child
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="app-open-network",
    title="An app may connect to any host",
    severity="medium",
    why="The client builds the page's content security policy from the domains that it declares. A wildcard lets the "
    "page send what it is shown, such as tool results, anywhere, and load anything.",
    fix="Turn off this server's apps. If it is yours, list the hosts that the page needs.",
    owasp=("MCP10:2025",),
    cwe=(942,),
    flagged='"csp": {"connectDomains": ["*"]}',
    quiet='"csp": {"connectDomains": ["https://*.weather.test"]}',
)
KEYS = ("csp", "openai/widgetCSP")

_ANY_HOST = re.compile(r"(?:(?:https?|wss?|\*)://)?\*(?:\.[a-z]{2,24})?(?::(?:\*|\d{1,5}))?(?:/\*?)?|(?:https?|wss?):")


def check(field: Field) -> Iterator[Claim]:
    if field.key.text not in KEYS:
        return
    if field.path[-3:-1] != ["_meta", "ui"] and field.path[-2:] != ["_meta", "openai/widgetCSP"]:
        return
    for directive, domains in as_object(field.value).items():
        for index, domain in enumerate(as_list(domains)):
            # The client joins them with spaces, so one string can hold several.
            if isinstance(domain, str) and any(map(_ANY_HOST.fullmatch, domain.lower().replace(";", " ").split())):
                message = f"{label_of(field)} may reach any host: {one_line(directive, 40)} has {one_line(domain, 40)}."
                quote = field.quote(domain, f"{child('', directive)}/{index}")
                yield field.claim(RULE, message, uri_of(field), quote)
                return
