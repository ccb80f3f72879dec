import difflib

import click
from click.shell_completion import CompletionItem

from vetmark._cli._output import show
from vetmark._render.rule_text import render_family, render_rule
from vetmark._rules.registry import FAMILIES, all_rules, rules_of
from vetmark.errors import InputError


def _complete(_: click.Context, __: click.Parameter, start: str) -> list[CompletionItem]:
    return [CompletionItem(rule.id, help=rule.title) for rule in all_rules().values() if rule.id.startswith(start)]


@click.command("explain")
@click.argument("rule", required=False, shell_complete=_complete)
def command(rule: str | None) -> None:
    """Say what a rule reports, why it matters and how to fix it. With no RULE, list them all."""
    if rule is None:
        for family, title in FAMILIES.items():
            show(render_family(title, rules_of(family)))
        return
    rules = all_rules()
    if rule.lower() not in rules:
        near = difflib.get_close_matches(rule.lower(), rules, 3)
        hint = f"did you mean {' or '.join(near)}?" if near else "`vetmark explain` lists them all"
        raise InputError(f"no rule is called {rule}: {hint}")
    show(render_rule(rules[rule.lower()]))
