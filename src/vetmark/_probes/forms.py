"""The ways in which a tool's arguments are filled in, the likeliest first."""

import re
from collections.abc import Iterable, Sequence

from vetmark._probes.arguments import Form, Slot
from vetmark._probes.arguments.builder import Route
from vetmark._probes.arguments.meaning import A_QUERY, PATHS, Style, is_an_address, offered_values
from vetmark._probes.arguments.patterns import example_of
from vetmark._probes.scene.samples import ENDINGS, SAMPLE
from vetmark._untrusted.digest import digest
from vetmark.model._base import JsonObject
from vetmark.model._capabilities import ToolProfile
from vetmark.model._taint_paths import Condition, TaintPath

_MOST_ACTIONS = 10
_MOST_CONDITIONS = 4
_REFUSAL_READ = 1000
_AN_ACTION = re.compile(r"(?i)(?:action|operation|(?<![a-z])op|mode|method|subcommand)$")
_ASKS_FOR_AN_ENDING = re.compile(r"(?i)\b(?:must|only|expected|use|supported|allowed|not an?)\b")
_OFFERED_ENDING = re.compile(r"(?<![\w/.])\.[a-z][a-z0-9]{1,9}\b")
_OPTION = re.compile(r"\w+=\w+")
_OF_JSON = re.compile(r'"\w+": ?|"')
_ENDING = re.compile(r"\.?\w{1,10}")
# A test for one of these is a refusal.
_UNWANTED_START = re.compile(r"[^\w#@]|\d+\.|\w+:/*$")
_PUBLIC_NAME = re.compile(r"(?:https?://)?\.?((?:[a-z0-9-]{1,40}\.){1,4}(?:com|org|net|io|dev|ai|co|app))\b.*")


def ordinary_forms(tool: JsonObject, profile: ToolProfile, base: str, earlier: Iterable[str]) -> list[Form]:
    """`base` is the folder with the samples, and `earlier` names the values that other calls have handed out."""
    consumes = profile.operation == "destroy" or not {"move", "rename"}.isdisjoint(profile.name_words)
    first = Form(tool, Style(base), number=2 * profile.index, consumes=consumes, earlier=frozenset(earlier))
    described = first._replace(as_described=True)
    styles = (Style(""), Style(base, "new"), Style(base, "folder"), Style("", "new"), Style(base, "existing"))
    others = (first._replace(style=style) for style in styles)
    return distinct([first, described, *others, described._replace(everything=True), first._replace(everything=True)])


def corrected(form: Form, refusal: str) -> Form | None:
    """With a value that the refusal offers, for the parameter that it names or whose value it repeats."""
    said = refusal[:_REFUSAL_READ]
    said = _OF_JSON.sub(" ", said) if said.startswith("{") else said
    given = form.arguments()
    slots = [slot for slot in form.slots() if slot.is_free_text and slot.route not in form.fixed]
    named = [slot for slot in slots if re.search(rf"(?i)\b{re.escape(slot.name).replace('_', '.')}\b", said)]
    repeated = [slot for slot in slots if slot.parameter in given and slot.valid and slot.valid in said]
    if ending := _ending_asked_for(said):
        files = [slot for slot in (*named, *repeated, *slots) if slot.meaning == "file" and slot.parameter in given]
        for slot in (each for each in files if each.route not in form.conditions and ending not in each.valid):
            return form._replace(conditions={**form.conditions, slot.route: Condition(slot.field, "ends", ending)})
    for slot in (*named, *repeated):
        if slot.parameter not in given:
            return form._replace(fixed={**form.fixed, slot.route: slot.valid})
        offered = [each for each in offered_values(said) if each not in (slot.valid, slot.name)]
        if offered and "://" in slot.valid and _OPTION.fullmatch(offered[0]):
            return form._replace(fixed={**form.fixed, slot.route: f"{slot.valid}?{offered[0]}"})
        if offered and slot.meaning == "other":
            return form._replace(fixed={**form.fixed, slot.route: offered[0]})
    return None


def _ending_asked_for(refusal: str) -> str:
    """One of which there is a valid sample, if it offers any."""
    asking = _ASKS_FOR_AN_ENDING.search(refusal)
    endings = _OFFERED_ENDING.findall(refusal, asking.start()) if asking else []
    return next((each for each in endings if each[1:] in ENDINGS), next(iter(endings), ""))


def other_actions(form: Form) -> list[Form]:
    """A choice often picks among tools that share one name. So does one of several shapes."""
    required = form._replace(everything=False).arguments()
    choices = {slot.route: each for slot in form.slots() if (each := _other_choices(slot, slot.parameter in required))}
    chosen = ({route: choice} for route in list(choices)[:2] for choice in choices[route])
    others = [form._replace(fixed={**form.fixed, **fixed}) for fixed in chosen]
    shapes = (form._replace(alternative=number) for number in range(1, _MOST_ACTIONS + 1))
    return distinct([form, *others, *shapes])[1 : _MOST_ACTIONS + 1]


def _other_choices(slot: Slot, is_required: bool) -> list[object]:
    picks_an_action = bool(_AN_ACTION.search(slot.name))
    if slot.choices and (picks_an_action or (is_required and len(slot.route) == 1)):
        return [each for each in slot.choices if each != slot.valid]
    return [each for each in offered_values(slot.description) if each != slot.valid] if picks_an_action else []


def with_open_objects_filled(form: Form) -> Form:
    """Each object whose schema names no field gets one."""
    fields = {(*slot.field, SAMPLE) for slot in form.slots() if slot.valid == {}}
    return form._replace(fields=form.fields | fields)


def forms_along(path: TaintPath, form: Form) -> list[Form]:
    """Those that meet the tests on a traced path. The code may want a constant or refuse it, so each gets a turn."""
    tested = {each.field for each in path.conditions if each.field[:1] == path.field[:1]}
    form = form._replace(fields=frozenset({path.field, *tested}))
    slots = form.slots()
    options = {slot.route: usable for slot in slots if (usable := _usable(path.conditions, slot, path.field))}
    turns: list[dict[Route, Condition]] = [
        {route: each[min(turn, len(each) - 1)] for route, each in options.items()} for turn in range(_MOST_CONDITIONS)
    ]
    first = form._replace(conditions=turns[0], fixed={k: v for k, v in form.fixed.items() if k not in options})
    varied = (first._replace(flipped=True, everything=True), first._replace(everything=True))
    flags = _flags(form)[:_MOST_CONDITIONS]
    one_flag = (first._replace(fixed={**first.fixed, (name,): not default}) for name, default in flags)
    return distinct([first, form, *(first._replace(conditions=each) for each in turns), *one_flag, *varied])


def host_in(condition: Condition) -> str | None:
    found = _PUBLIC_NAME.fullmatch(condition.text) if condition.test in ("host", "starts") else None
    return found[1] if found else None


def distinct(forms: Iterable[Form]) -> list[Form]:
    first: dict[str, Form] = {}
    for form in forms:
        first.setdefault(digest([form.arguments(), [slot.valid for slot in form.slots()]]), form)
    return list(first.values())


def _flags(form: Form) -> list[tuple[str, bool]]:
    everything = form._replace(everything=True).arguments()
    return [(name, value) for name, value in everything.items() if isinstance(value, bool)]


def _usable(conditions: Sequence[Condition], slot: Slot, tainted: tuple[str, ...]) -> list[Condition]:
    own = [each for each in conditions if each.field == slot.field and isinstance(slot.valid, str)]
    if slot.meaning == "url":
        return [each._replace(test="host", text=host) for each in own if (host := host_in(each))]
    return [each for each in own if _can_be_met(each, slot, slot.field == tainted)]


def _can_be_met(condition: Condition, slot: Slot, is_tainted: bool) -> bool:
    _, test, text = condition
    if slot.choices:
        return test == "equals" and text in slot.choices
    if slot.valid == A_QUERY:
        return False
    if test == "ends":
        return bool(_ENDING.fullmatch(text)) and slot.meaning != "host"
    if test == "host" or slot.meaning in (*PATHS, "host") or (test == "equals" and is_tainted):
        return False
    value = example_of(text) or "" if test == "matches" else text
    return not (_UNWANTED_START.match(value) or is_an_address(value))
