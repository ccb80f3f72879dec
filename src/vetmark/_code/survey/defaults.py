"""What an expression is when no variable is set and no option is given."""

import re
from collections.abc import Iterable, Sequence

from vetmark._code import ir
from vetmark._code.survey.frames import Arm, Definition, Frame, constant_text, last_name
from vetmark._code.survey.resolver import Resolver
from vetmark._code.survey.roles import roles_of
from vetmark._code.survey.things import HOLE, UNKNOWN, Known, Library, Ref, Thing, Things, Written, text_of

UNSET: Things = (Known(None),)
# Someone who asks how a server listens has chosen HTTP, whatever its default transport.
_CHOOSES_TRANSPORT = re.compile(rb"(?i)stdio|\bsse\b|http\b|streamable|transport(?!_sec)|__main__")
_SETTINGS = re.compile(r"(?i)arg|opt|conf|cfg|setting|flags")
_EMPTY_STAYS_EMPTY = frozenset({"split", "map", "filter", "%map", "%filter", "toUpperCase", "upper"})


class Defaults(Resolver):
    def truth(self, refs: Iterable[Ref]) -> bool | None:
        """None where it is not known."""
        answers = {_truth(thing) for ref in refs for thing in self.things(ref)}
        return answers.pop() if len(answers) == 1 else None

    def taken(self, frame: Frame, arms: Sequence[Arm], within: Ref | None = None) -> bool | None:
        """Whether all of these arms run."""
        answers: list[bool | None] = []
        for arm in arms:
            tests = [*((test, False) for test in arm.failed), *([(arm.test, True)] if arm.test else [])]
            for test, wanted in tests:
                ref = within.to(test, frame) if within else Ref(test, frame)
                answer = None if _CHOOSES_TRANSPORT.search(ref.code) else self.truth([ref])
                answers.append(None if answer is None else answer == wanted)
            answers += [] if tests else [None]
        return False if False in answers else None if None in answers else True

    def may_run(self, ref: Ref, definition: Definition) -> bool:
        return self._runs(ref, definition) is not False

    def always_runs(self, ref: Ref, definition: Definition) -> bool:
        return self._runs(ref, definition) is True

    def _runs(self, ref: Ref, definition: Definition) -> bool | None:
        return self.taken(ref.frame, [arm for arm in definition.arms if not arm.holds(ref.node.start)], ref)

    def live(self, refs: Iterable[Ref]) -> list[Ref]:
        return [ref for ref in refs if self.taken(ref.frame, ref.frame.arms_at(ref.node.start), ref) is not False]

    def fields(self, owner: Ref, name: str) -> list[Ref]:
        found = super().fields(owner, name)
        return self.live(found) or found

    def returned(self, call: Ref, function: Frame) -> Things:
        found: list[Thing] = []
        for result in self.results(call, function):
            taken = self.taken(function, function.arms_at(result.node.start), result)
            found += self.things(result) if taken is not False else ()
            if taken:
                break
        return tuple(found)

    def setting(self, name: str, default: Things = ()) -> Things:
        return default or UNSET

    def operation(self, ref: Ref) -> Iterable[Thing]:
        node = ref.node
        if isinstance(node, ir.Not):
            answer = self.truth([ref.to(node.operand)])
            return UNKNOWN if answer is None else [Known(not answer)]
        if isinstance(node, ir.Choice):
            answer = None if _CHOOSES_TRANSPORT.search(ref.to(node.test).code) else self.truth([ref.to(node.test)])
            if answer is not None:
                return self.things(ref.to(node.then if answer else node.otherwise))
        elif isinstance(node, ir.Logical):
            return self._logical(ref, node)
        elif isinstance(node, ir.Binary) and node.operator in ("==", "<", "in"):
            return self._compared(ref, node)
        return super().operation(ref)

    def _logical(self, ref: Ref, node: ir.Logical) -> list[Thing]:
        found: list[Thing] = []
        for operand in map(ref.to, node.operands[:-1]):
            things = self.things(operand)
            if node.operator == "and":
                if self.truth([operand]) is False:
                    return list(things)
                found += [] if self.truth([operand]) else [None]
                continue
            passed = [each for each in things if each in UNSET or (node.operator == "or" and _truth(each) is False)]
            found += [each for each in things if each not in passed]
            if not passed and all(_truth(each) is not None for each in things):
                return found
        last = ref.to(node.operands[-1])
        return [*([] if node.operator == "and" and self.truth([last]) is False else found), *self.things(last)]

    def _compared(self, ref: Ref, node: ir.Binary) -> Things:
        right = self.items(ref.to(node.right)) if node.operator == "in" else [ref.to(node.right)]
        sides = [self.things(each) for each in (ref.to(node.left), *right)]
        values = [side[0].value for side in sides if len(side) == 1 and isinstance(side[0], Known)]
        if len(values) < len(sides) or any(HOLE in str(value) for value in values):
            return UNKNOWN
        if node.operator == "<":
            left, other = values
            return (Known(left < other),) if isinstance(left, int) and isinstance(other, int) else UNKNOWN
        return (Known(values[0] in values[1:]),)

    def member(self, owner: Ref, name: str) -> Things:
        things = self.things(owner)
        if name in ("length", "size") and self.truth([owner]) is False:
            return (Known(0),)
        if things == UNSET:
            return UNSET
        parsed = any(isinstance(each, Library) for each in things) and any(
            "options" in roles_of(owner.frame.file.language).of(each) for each in self.names(owner)
        )
        if (parsed or self._holds_settings(owner)) and (declared := self.option_default(name)):
            return declared
        found = super().member(owner, name)
        return found or (UNSET if all(isinstance(each, Written) for each in things) and name else ())

    def _holds_settings(self, owner: Ref) -> bool:
        return self.things(owner) == UNKNOWN and bool(_SETTINGS.search(last_name(owner.node)))

    def method(self, ref: Ref, callee: ir.Member) -> Things | None:
        if callee.name in _EMPTY_STAYS_EMPTY and self.truth([ref.to(callee.owner)]) is False:
            return UNSET
        if callee.name == "default" and ref.call.arguments:
            return self.things(ref.to(ref.call.arguments[0]))
        if callee.name == "get" and ref.call.arguments[1:] and self._holds_settings(ref.to(callee.owner)):
            return self.things(ref.to(ref.call.arguments[1]))
        return super().method(ref, callee)

    def parameter(self, ref: Ref, frame: Frame, parameter: ir.Parameter) -> Things:
        found = super().parameter(ref, frame, parameter)
        if None in found and self.callers(frame) and not any(self.given(ref, frame, parameter)):
            spreads = any(b"..." in call.code or b"*" in call.code for call in self.callers(frame)[:8])
            return found if spreads else UNSET
        if None not in found or self.callers(frame):
            return found
        return self.option_default(parameter.name) or tuple(filter(None, found)) or UNKNOWN

    def option_default(self, name: str) -> Things:
        """That of the command-line option with this name, if there is one."""
        flag = "--" + re.sub(r"_|(?<=[a-z])(?=[A-Z])", "-", name).lower()
        holders = [file for file in self.index.holders(flag.rpartition("-")[2]) if flag.encode() in file.data]
        for file in (each for each in holders if len(name) > 2 and not self.index.is_idle(each.path)):
            for frame in self.index.frames_at(file, list(self.index.mentions(file, flag))):
                for call in (each for each in frame.all(ir.Call) if _declares(each, flag)):
                    ref = Ref(call, frame)
                    negative = "store_false" in self.texts(self.argument(ref, ["action"]))
                    places = ["default", "1.default", *([] if call.keywords else ["2"])]
                    given = [
                        each for each in self.argument(ref, places) if not text_of(self.things(each)[0]).startswith("-")
                    ]
                    return self.all_things(given) or ((Known(True),) if negative else UNSET)
        return ()


def _declares(call: ir.Call, flag: str) -> bool:
    words = (word for each in call.arguments[:2] for word in re.split(r"[\s,/]", constant_text(each) or ""))
    return last_name(call.callee) in ("add_argument", "option", "Option") and flag in words


def _truth(thing: Thing) -> bool | None:
    if isinstance(thing, Known):
        return None if thing.value == HOLE else bool(thing.value)
    if isinstance(thing, Written):
        node = thing.ref.node
        return True if (node.items if isinstance(node, ir.ListOf) else getattr(node, "entries", ())) else None
    if isinstance(thing, Library):
        made = thing.name.endswith("()") and thing.name.rpartition(".")[2][:1].isupper()
        return True if made else None
    return None if thing is None else True
