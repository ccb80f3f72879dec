"""Format strings."""

import re
from itertools import zip_longest

from vetmark._code.solver.joins import any_of, concatenated, text_of
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import get_member
from vetmark._code.solver.spreading import spread_record
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    ENDED,
    HOLE,
    UNKNOWN,
    Const,
    Data,
    External,
    Items,
    Value,
    options_of,
    string_of,
    taints_of,
)
from vetmark._code.source_file import Site

_PLAIN_PLACEHOLDER = re.compile(r"\{\{\{? ?(\w{1,80})[\w.]{0,80} ?\}?\}\}")
_FILE_ENDING = re.compile(r"\.(?:\w{1,10}|\0)\Z")
_PERCENT = re.compile(r"%(?:\((\w+)\))?[-+#0 ]?\d{0,3}(?:\.\d{1,3})?([a-zA-Z%])")
_BRACES = re.compile(r"\{\{|\}\}|\$?\{(\w*)[^{}]{0,40}\}")


def _literal(text: str) -> Value:
    return Data(text=text) if HOLE in text else Const(text)


def ending_marks(text: Value) -> tuple[str, ...]:
    """A file's ending is kept as a mark, which outlasts the text where paths join."""
    options = [each for each in options_of(text) if isinstance(each, Data) and each.taints]
    ended = options and all(_FILE_ENDING.search(each.text[-12:]) for each in options)
    return (ENDED,) if ended and not any(each.before.endswith(".") for each in taints_of(text, 0)) else ()


def percent_formatted(machine: Machine, template: Value, values: Value, site: Site) -> Value:
    given = iter(values.items if isinstance(values, Items) else [values])
    text, position = text_of(template), 0
    parts: list[Value] = []
    for match in _PERCENT.finditer(text):
        parts.append(_literal(text[position : match.start()]))
        position = match.end()
        if match[2] == "%":
            parts.append(Const("%"))
        else:
            value = get_member(machine, values, match[1], site) if match[1] else next(given, UNKNOWN)
            parts.append(UNKNOWN if match[2] in "dfixt" and not isinstance(value, Const) else value)
    parts += [_literal(text[position:]), *(given if HOLE in text else ())]
    return _finished(machine, template, parts, site)


def _finished(machine: Machine, template: Value, parts: list[Value], site: Site) -> Value:
    made = concatenated(parts)
    if own := taints_of(template):
        made = Data((*own, *taints_of(made)), text_of(made))
    return machine.noted(made, site, "formatted into text", *ending_marks(made))


@action("format-percent", pure=True)
def _format_percent(use: Use) -> Value:
    return percent_formatted(use.machine, use[0], use.items(use.operands[1:]), use.site)


@action("format-braces", pure=True)
def _format_braces(use: Use) -> Value:
    invocation, positional = use.invocation, use.operands[1:]
    mappings = [*invocation.more_keywords, *(positional[:1] if use.summary.value == "mapping" else ())]
    text, position, automatic = text_of(use[0]), 0, 0
    if invocation.name.endswith("substitute"):
        text = re.sub(r"\$(\w+)", r"${\1}", text)
    parts: list[Value] = []
    for match in _BRACES.finditer(text):
        parts.append(_literal(text[position : match.start()]))
        position, name = match.end(), match[1]
        if name is None:
            parts.append(Const(match[0][0]))
        elif not name or (name.isascii() and name.isdigit() and len(name) < 4):
            index, automatic = int(name) if name else automatic, automatic + 1
            parts.append(positional[index] if index < len(positional) else UNKNOWN)
        else:
            spread = any_of(get_member(use.machine, each, name, use.site) for each in mappings)
            parts.append(invocation.keywords.get(name, spread))
    parts.append(_literal(text[position:]))
    if HOLE in text:
        parts += [*positional, *invocation.keywords.values()]
    return _finished(use.machine, use[0], parts, use.site)


@action("render")
def _render(use: Use) -> Value | None:
    """The operands are a template with `{{ name }}` in it, and its values. Keywords are values too."""
    template, *given = use.operands or [UNKNOWN]
    if isinstance(template, External):
        template = next((link.arguments[0] for link in template.chain() if link.arguments), UNKNOWN)
    values = use.record()
    for each in given:
        spread_record(use.machine, values, each)
    values.slots |= use.invocation.keywords
    text = string_of(template)
    if text is None:
        return None
    parts = [
        get_member(use.machine, values, piece, use.site) if position % 2 else Const(piece)
        for position, piece in enumerate(_PLAIN_PLACEHOLDER.split(text)[:400])
    ]
    return use.machine.noted(concatenated(parts), use.site, "put into a template")


@action("tagged-text")
def _tagged_text(use: Use) -> Value:
    """A template's tag that only changes its spacing."""
    if not isinstance(use[0], Items):
        return use[0]
    pairs = zip_longest(use[0].items, use.operands[1:], fillvalue=Const(""))
    return use.machine.noted(concatenated([part for pair in pairs for part in pair]), use.site, "joined into text")
