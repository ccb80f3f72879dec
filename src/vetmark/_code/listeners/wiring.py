"""Which code takes part in setting a listener up."""

import re

from vetmark._code import ir
from vetmark._code.survey.defaults import Defaults
from vetmark._code.survey.frames import Frame, last_name
from vetmark._code.survey.index import BUNDLE_BYTES
from vetmark._code.survey.things import Ref

_DEPTH = 5
_MAX_USES = 40
_CALLED_BY_FRAMEWORK = re.compile(r"dispatch|__\w+__|constructor|ServeHTTP|on_\w+")
_NOT_A_USE = re.compile(rb"\s*(import|from|export \{|exports\.\w+ = |#|//|\*|/\*)|.*require\(")


class Wiring:
    def __init__(self, defaults: Defaults) -> None:
        self.defaults = defaults
        self._uses: dict[Frame, list[Ref]] = {}

    def uses(self, frame: Frame) -> list[Ref]:
        """Where a function is named, or where one with no name is written."""
        if frame not in self._uses:
            self._uses[frame] = self._find_uses(frame)[:_MAX_USES]
        return self._uses[frame]

    def _find_uses(self, frame: Frame) -> list[Ref]:
        parent, index = frame.parent, self.defaults.index
        if parent is None:
            return []
        here = Ref(ir.Unknown(frame.start, frame.end), parent)
        declared = parent.names.get(frame.name, ())
        if not any(each.value is frame.node for each in declared) or _CALLED_BY_FRAMEWORK.fullmatch(frame.name):
            return [here]
        local = len(frame.name) < 3 or len(frame.file.data) > BUNDLE_BYTES
        found: list[Ref] = []
        for file in [frame.file] if local else index.holders(frame.name):
            for at in () if index.is_idle(file.path) else index.mentions(file, frame.name):
                user = index.frame_at(file, at) if len(found) < _MAX_USES else None
                line = max(file.data.rfind(b"\n", 0, at) + 1, at - 200)
                if user and user is not frame and not _NOT_A_USE.match(file.data[line:at]):
                    named = (
                        each for each in (*user.all(ir.Name), *user.all(ir.Member)) if last_name(each) == frame.name
                    )
                    found += [Ref(each, user) for each in named if each.end == at + len(frame.name)]
        return found

    def routes(self, ref: Ref, into: set[Frame]) -> list[tuple[Ref, ...]]:
        """The chains of uses that lead from a place up to one of these frames."""
        found, seen = [], {ref.frame}
        routes: list[tuple[Ref, ...]] = [(ref,)]
        for _ in range(_DEPTH + 1):
            found += [route for route in routes if route[-1].frame in into]
            routes = [
                (*route, use)
                for route in routes[:_MAX_USES]
                if route[-1].frame not in into
                for use in self.uses(route[-1].frame)
                if use.frame in into or use.frame not in seen
            ]
            seen |= {route[-1].frame for route in routes}
        return found

    def switch(self, route: tuple[Ref, ...], listener: Ref) -> Ref | None:
        """The test that keeps this route from being taken unless the user sets something."""
        for ref in route:
            frame = ref.frame
            shared = frame.arms_at(listener.node.start) if frame is listener.frame else []
            for arm in frame.arms_at(ref.node.start):
                if not any(arm is each for each in shared) and self.defaults.taken(frame, [arm]) is False:
                    return Ref(arm.test or arm.branch, frame)
            for choice in frame.all(ir.Choice):
                for side, wanted in ((choice.then, True), (choice.otherwise, False)):
                    inside = side.start <= ref.node.start < side.end
                    if inside and self.defaults.truth([Ref(choice.test, frame)]) is (not wanted):
                        return Ref(choice.test, frame)
            for arm in frame.arms if ref is route[0] else ():
                code = frame.file.data[arm.start : arm.end]
                passes = (
                    arm.end <= ref.node.start
                    and re.search(rb"\breturn\b", code)
                    and not re.search(rb"\b[45]\d\d\b|[fF]alse", code)
                )
                if passes and arm.test and self.defaults.taken(frame, frame.arms_at(arm.start)):
                    return Ref(arm.test, frame)
        return None
