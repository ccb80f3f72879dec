import difflib
import re

import click
from click.shell_completion import CompletionItem

from vetmark._cli._output import show
from vetmark._render.terminal import BLANK
from vetmark._render.text.rules import render_family, render_rule
from vetmark._rules.registry import FAMILIES, all_rules, family_of, rules_of
from vetmark.errors import InputError
from vetmark.model._claims import Rule
from vetmark.model._owasp import OWASP_TITLES


def _complete(_: click.Context, __: click.Parameter, start: str) -> list[CompletionItem]:
    return [CompletionItem(rule.id, help=rule.title) for rule in all_rules().values() if rule.id.startswith(start)]


@click.command("explain")
@click.argument("rule", required=False, shell_complete=_complete)
def command(rule: str | None) -> None:
    """Say what a rule reports, why it matters and how to fix it.

    With no RULE, list them all. With an OWASP category or a CWE, such as MCP05 or CWE-78, list its rules.
    """
    if rule is None:
        for number, (family, title) in enumerate(FAMILIES.items()):
            if number:
                show(BLANK)
            show(render_family(title, rules_of(family)))
        return
    if (family := family_of(rule.lower())) and (
        named := [each for each in rules_of(family) if each.id == rule.lower()]
    ):
        show(render_rule(named[0]))
        return
    rules = all_rules()
    title, mapped = _mapped_to(rule.upper(), list(rules.values()))
    if mapped:
        show(render_family(title, mapped))
    else:
        near = [name for name in rules if rule.lower() in name] or difflib.get_close_matches(rule.lower(), rules, 3)
        hint = f"did you mean {' or '.join(near[:5])}?" if near else "`vetmark explain` lists them all"
        raise InputError(f"no rule is called {rule}: {hint}")


def _mapped_to(reference: str, rules: list[Rule]) -> tuple[str, list[Rule]]:
    if cwe := re.fullmatch(r"CWE-?([0-9]{1,5})", reference):
        return f"CWE-{cwe[1]}", [each for each in rules if int(cwe[1]) in each.cwe]
    for category, title in OWASP_TITLES.items():
        if reference in (category, category.partition(":")[0]):
            return f"{category} {title}", [each for each in rules if category in each.owasp]
    return reference, []
