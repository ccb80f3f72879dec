"""Equality, order, type and membership, and what each shows of an argument."""

import re

from msgspec.structs import replace

from vetmark._code.names import Names, Spellings
from vetmark._code.solver.branching import over_options
from vetmark._code.solver.checks import (
    EMPTY,
    MAYBE,
    PARSED,
    address_test,
    among_fixed,
    arguments_in,
    key_of,
    learn,
    result,
    same_folder,
    tested,
    when_found,
)
from vetmark._code.solver.conditions import note_test
from vetmark._code.solver.containers import is_old, spread_items
from vetmark._code.solver.joins import either
from vetmark._code.solver.knowledge import (
    CONFIGURED_LIST,
    HEADERS,
    IS_URL,
    MAY_BE,
    NO_DASH,
    NO_FACTS,
    NOT_ABSOLUTE,
    PROGRAM_FIXED,
    TOKENS,
    VACUOUS,
    Facts,
    Knowledge,
    both,
    lacks,
    needs_setting,
)
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import is_tool_name
from vetmark._code.solver.paths import containment
from vetmark._code.solver.settings import is_settings
from vetmark._code.solver.values import (
    CHANGED,
    FALSE,
    HOLE,
    INSPECTED,
    NORMALISED,
    PATH,
    POSITIVE,
    STRING,
    TRUE,
    UNCERTAIN,
    UNKNOWN,
    Class,
    Const,
    Data,
    Either,
    External,
    Holder,
    Items,
    Record,
    Taint,
    Value,
    holds_argument,
    is_none,
    string_of,
)
from vetmark._code.source_file import Site

_LOCAL_HOSTS = ("localhost", "127.0.0.1", "169.254.169.254")
_DOMAIN = re.compile(r"[\w.-]{1,99}\.(?:com|org|net|io|dev|ai|app|gov|edu)/?")
_MAX_FIELDS_TESTED = 100
_ALIASES = {"../": "..", "/..": "..", "/../": "..", "$(": "$", "\r\n": "\n", "__": "_"}


def compare(machine: Machine, operator: str, left: Value, right: Value, site: Site) -> Value:
    if operator == "in":
        return over_options(machine, right, lambda each: contains(machine, each, left, site))
    one = _equal if operator == "==" else _less
    if operator == "==" and not (isinstance(left, Const) or isinstance(right, Const)):
        left, right = _named_host(left), _named_host(right)
    if not isinstance(left, Either) and not isinstance(right, Either):
        return one(machine, left, right, site, operator)
    if isinstance(left, Either) and isinstance(right, Either) and len(left.options) * len(right.options) > 36:
        return MAYBE
    return over_options(
        machine,
        left,
        lambda first: over_options(machine, right, lambda second: one(machine, first, second, site, operator)),
    )


def _named_host(value: Value) -> Value:
    """`host or ""` stands in for a missing host, which is not the one that the operator named."""
    if not isinstance(value, Either) or not any(taint.view == "host" for taint in arguments_in(value)):
        return value
    return either([(each, facts) for each, facts in value.options if not isinstance(each, Const) or each.value])


def _less(machine: Machine, left: Value, right: Value, site: Site, operator: str) -> Value:
    if (address := address_test(machine, machine.derived([left, right]), site)) is not None:
        return result(address, address)
    if isinstance(left, Items) and arguments_in(left) and not arguments_in(right):
        return result(among_fixed(left), NO_FACTS)
    small = left.value if isinstance(left, Const) and isinstance(left.value, (int, float)) else None
    large = right.value if isinstance(right, Const) and isinstance(right.value, (int, float)) else None
    if small is not None and large is not None:
        return Const(small < large if operator == "<" else small <= large)
    if is_none(right) and small is not None and small >= (0 if operator == "<" else 1):
        return FALSE
    if right is POSITIVE and small is not None and small <= (0 if operator == "<" else 1):
        return TRUE
    if left is POSITIVE and large is not None and large <= (1 if operator == "<" else 0):
        return FALSE
    return MAYBE


def _equal(machine: Machine, left: Value, right: Value, site: Site, operator: str = "==") -> Value:
    if isinstance(left, Const) and isinstance(right, Const):
        if left.value is True and type(right.value) is int:
            # A modelled test may really give a number, such as the version of an address.
            return MAYBE if right.value else FALSE
        return TRUE if left.value == right.value else FALSE
    if isinstance(left, Const) or (arguments_in(right) and not arguments_in(left)):
        left, right = right, left
    if is_tool_name(left) and (name := string_of(right)) is not None:
        machine.names_tested[name] = None
        return FALSE
    if isinstance(left, External) and left.name == "%type()":
        return type_test(
            machine.names, left.arguments[0], [right.name if isinstance(right, External) else string_of(right) or ""]
        )
    if isinstance(right, Const) and (isinstance(left, (Holder, Items)) or left is POSITIVE):
        return FALSE if left is not POSITIVE or right.value in (0, -1, None) else MAYBE
    if isinstance(left, Data) and isinstance(right, Const) and not right.value and (left.truthy or _is_setting(left)):
        return FALSE
    taints = arguments_in(left) if isinstance(left, (Data, External)) else []
    if not taints and isinstance(right, Const) and right.value in (None, 0) and (found := when_found(left, site)):
        return result(NO_FACTS, found)
    if not taints:
        note_test(machine, left, "equals", [string_of(right) or ""])
        return TRUE if left is right and isinstance(left, Holder) else MAYBE
    if (address := address_test(machine, left, site)) is not None:
        return result(address, address)
    views = {taint.view for taint in taints}
    if all(INSPECTED in taint.marks for taint in taints):
        return tested(machine, left, site, "host-text", EMPTY, on=False, whole=True)
    if arguments_in(right):
        return _unchanged(machine, left, right, site)
    if views & {"common", "common-text"}:
        return containment(machine, left, site, separated="common" in views)
    if any(UNCERTAIN in taint.marks for taint in taints) and "host" not in views and not is_none(right):
        return tested(machine, left, site, "unknown", EMPTY, whole=True)
    return _one_of(machine, left, [string_of(right) or HOLE], site)


def _is_setting(value: Data) -> bool:
    return bool(value.taints) and all(t.origin.kind == "environment" and CHANGED not in t.marks for t in value.taints)


def _unchanged(machine: Machine, left: Value, right: Value, site: Site) -> Value:
    """`basename(x) == x`: what holds of a cleaned copy holds of the original."""
    first, second = arguments_in(left), arguments_in(right)
    if {taint.origin for taint in first} != {taint.origin for taint in second}:
        return MAYBE
    gives = frozenset.intersection(*(t.known.holds for t in first)) | frozenset.intersection(
        *(t.known.holds for t in second)
    )
    return tested(machine, left, site, "unchanged", gives, whole=True) if gives else MAYBE


def _one_of(machine: Machine, value: Value, texts: list[str], site: Site) -> Value:
    """Equality with any of some values that the caller does not choose."""
    note_test(machine, value, "equals", texts)
    if_true, if_false = among_fixed(value), NO_FACTS
    views = {taint.view for taint in arguments_in(value)}
    is_spelled_out = bool(texts) and HOLE not in texts
    if is_spelled_out and (len(texts) > 1 or "first" in views):
        if_true = both(if_true, _among_programs(machine, value, texts))
    if "host" in views:
        # A look-up among hosts that are not known is as likely to be a cache's as a deny-list's.
        if_false = learn(value, site, "host-text" if set(texts) - {HOLE} else "host-lookup", EMPTY, whole=True)
        if any(text in _LOCAL_HOSTS for text in texts):
            if_true = both(if_true, learn(value, site, "host-text", EMPTY, passed=False, whole=True))
    elif views == {"scheme"} and {"http", "https"}.issuperset(texts):
        if_true = both(if_true, learn(value, site, "prefix", frozenset({NOT_ABSOLUTE, IS_URL}), whole=True))
    elif "relative" in views:
        return result(same_folder(value), NO_FACTS) if texts in ([HOLE], ["."]) else MAYBE
    elif "first" in views:
        if_true = both(if_true, learn(value, site, "first-word", frozenset({PROGRAM_FIXED}), whole=True))
        gives = frozenset({NO_DASH} if "-" in texts else {NOT_ABSOLUTE} if "/" in texts else ())
        gives |= EMPTY if is_spelled_out else {CONFIGURED_LIST}
        if_false = learn(value, site, "deny-list", gives, whole=True)
    elif "piece" in views or any(text in TOKENS for text in texts):
        denied = [text for text in texts if text in TOKENS] if views == {"piece"} or len(texts) > 3 else []
        if_false = learn(value, site, "deny-list", lacks(*denied))
    return result(if_true, if_false)


def _among_programs(machine: Machine, value: Value, texts: list[str]) -> Facts:
    commands = machine.library.commands
    risky = [text for text in texts if (one := commands.get(text)) and (one.danger or one.runs or one.wraps)]
    if commands.keys().isdisjoint(texts) and not any(taint.view == "first" for taint in arguments_in(value)):
        return NO_FACTS
    atoms = Knowledge(frozenset(MAY_BE + name for name in ("", *risky)))
    return {(taint.origin, ""): atoms for taint in arguments_in(value)}


def type_test(names: Names, value: Value, types: list[str]) -> Value:
    kinds = {each.rpartition(".")[2].lower() for each in types}
    if isinstance(value, Either):
        return either([(type_test(names, option, types), facts) for option, facts in value.options])
    actual, not_text = _type_names(names, value), {*names.number_type, *names.truth_type, *names.none_type}
    plain = not_text.union(names.text_type, names.list_type, names.mapping_type, names.function_type)
    if actual is not None and kinds <= plain:
        return FALSE if kinds.isdisjoint(actual) else TRUE
    if not isinstance(value, Data):
        return MAYBE
    if kinds == {"class"} and value.taints and all({PATH, STRING} <= taint.marks for taint in value.taints):
        return FALSE
    if kinds <= not_text.union(names.large_number_type):
        return result(among_fixed(value), NO_FACTS)
    if kinds <= set(names.mapping_type) and value.taints and all(map(_is_of_one_header, value.taints)):
        return FALSE
    if not kinds.isdisjoint(names.text_type):
        if value.taints and all(taint.marks - {CHANGED} == {STRING} and not taint.view for taint in value.taints):
            return result(NO_FACTS, among_fixed(value))
        return result(NO_FACTS, {key_of(taint): Knowledge(frozenset({VACUOUS})) for taint in arguments_in(value)})
    return MAYBE


def _is_of_one_header(taint: Taint) -> bool:
    """Text, until a parser has read it."""
    return taint.origin.path[:1] == (HEADERS,) and taint.marks & {CHANGED, PARSED, UNCERTAIN} == {CHANGED}


def _type_names(names: Names, value: Value) -> Spellings | None:
    if isinstance(value, Const):
        by_type = {str: names.text_type, bool: names.truth_type + names.truth_as_number, type(None): names.none_type}
        return by_type.get(type(value.value), names.number_type)
    if isinstance(value, Items):
        return names.list_type
    if isinstance(value, Record):
        return None if value.of else names.mapping_type
    if isinstance(value, Data):
        return names.text_type if value.text.strip(HOLE) else None
    return names.function_type if isinstance(value, Holder) else None


def contains(machine: Machine, container: Value, item: Value, site: Site) -> Value:
    """Membership of a collection, or a test for a piece of text."""
    if isinstance(item, Either) and len(item.options) <= 40:
        return over_options(machine, item, lambda option: contains(machine, container, option, site))
    if is_settings(machine, container):
        return MAYBE
    if (flag := string_of(item) or "").startswith("--") and _is_command_line(machine, container):
        return Either([(FALSE, NO_FACTS), (TRUE, needs_setting(flag))])
    if isinstance(container, Const):
        if isinstance(item, Const):
            return Const(isinstance(container.value, str) and str(item.value) in container.value)
        if (address := address_test(machine, item, site)) is not None:
            return result(address, address)
        return _one_of(machine, machine.derived([item], view=None), list(str(container.value)[:100]), site)
    if arguments_in(container) and not isinstance(container, Record):
        return _holds_text(machine, container, item, site)
    members = spread_items(machine, container)[0] if isinstance(container, (Items, Class)) else []
    if isinstance(container, Record):
        members = [Const(name) for name in container.slots if not name.startswith("%")]
        members += [UNKNOWN] if container.includes or Record.ANY in container.slots or container.of else []
    texts = [string_of(member) or HOLE for member in members]
    if isinstance(item, Const):
        if any(isinstance(member, Const) and member.value == item.value for member in members):
            # A schema's field may be one that the caller left out.
            is_there = container.exact if isinstance(container, Items) else not holds_argument(container)
            return TRUE if is_there and not isinstance(container, Class) else MAYBE
        known = (
            isinstance(container, (Items, Record)) and HOLE not in texts and (members or not is_old(machine, container))
        )
        return FALSE if known else MAYBE
    if is_tool_name(item) and any(text != HOLE for text in texts):
        machine.names_tested.update(dict.fromkeys(text for text in texts if text != HOLE))
        return FALSE
    if (address := address_test(machine, item, site)) is not None:
        return result(address, address)
    return _one_of(machine, item, texts, site) if arguments_in(item) else MAYBE


def _is_command_line(machine: Machine, value: Value) -> bool:
    """Or what was made of it, such as a slice."""
    models = (machine.library.about(each.name).value for each in value.chain()) if isinstance(value, External) else ()
    return any(each and each.command_line for each in models)


def _holds_text(machine: Machine, container: Value, item: Value, site: Site) -> Value:
    taints, text = arguments_in(container), string_of(item)
    views = {taint.view for taint in taints}
    if "parents" in views or ("relative" in views and text == ".."):
        return containment(machine, container, site, separated=True, on="parents" in views)
    if "host" in views:
        return tested(machine, container, site, "host-text", EMPTY, whole=True)
    if text is None:
        return tested(machine, container, site, "deny-list", EMPTY, on=False) if not arguments_in(item) else MAYBE
    if (local := text in _LOCAL_HOSTS) or _DOMAIN.fullmatch(text):
        note_test(machine, container, "host", [] if local else [text])
        return tested(machine, container, site, "url-text", EMPTY, on=not local)
    token = _ALIASES.get(text, text)
    if token == ".." and all(NORMALISED in taint.marks and taint.before for taint in taints):
        # Joining it to a folder has already taken each step up.
        return MAYBE
    if token in TOKENS:
        return tested(machine, container, site, "deny-list", lacks(token, *(("..",) if token == "." else ())), on=False)
    may_be_a_field = text.isidentifier() and len(machine.facts) < _MAX_FIELDS_TESTED
    if isinstance(container, Data) and all(CHANGED not in taint.marks for taint in taints) and may_be_a_field:
        absent = [replace(t, origin=t.origin._replace(path=(*t.origin.path, text))) for t in taints]
        return result(NO_FACTS, among_fixed(Data(tuple(absent))))
    return tested(machine, container, site, "deny-list", EMPTY, on=False)
