"""The server as it is probed and the scene around it, which grow by what failed calls turn out to lack."""

import dataclasses
import functools
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from vetmark._probes.arguments import Form
from vetmark._probes.baseline import Baseline
from vetmark._probes.boundaries import granted_folders
from vetmark._probes.forms import forms_along, ordinary_forms
from vetmark._probes.scene.furnishing import Scene, samples_like
from vetmark._sandbox.layout import within
from vetmark._sandbox.plan import HOME, WORK
from vetmark._startup import remedies
from vetmark._startup.attempt import other_services
from vetmark._startup.hints import Hints
from vetmark._startup.lacks import missing_logins, unwritable_paths
from vetmark._startup.recipe import Recipe
from vetmark._startup.server import Server
from vetmark._startup.stand_ins.programs import MOST_STAND_INS
from vetmark._startup.values import value_for
from vetmark._startup.words import variables_asked_for
from vetmark._untrusted.secret_names import is_secret_name
from vetmark.model._taint_paths import TaintPath

_MOST_SAMPLES = 20
_MOST_VARIABLES = 12
_MOST_PATHS = 8
_SETTINGS_FILE = re.compile(rf"{HOME}/[\w./-]{{1,200}}\.json\b")
_OF_A_CLOUD = re.compile(r"(?:AWS|AZURE|GOOGLE)_")
_ALLOW_LIST = re.compile(r"ALLOW(?:ED)?_(?:COMMANDS|CMDS|PROGRAMS|DIRS|DIRECTORIES|PATHS|ROOTS|FOLDERS)$")
_SWITCH = re.compile(r"ALLOW|ENABLE|DISABLE|UNSAFE|INSECURE|DANGER|SKIP|TRUST|READ_?ONLY|MODE$|CONFIRM|PERMIT")


class Surroundings:
    def __init__(self, server: Server, hints: Hints, settings: Sequence[str] = ()) -> None:
        """`settings` are those that it has beyond its usual start, in words."""
        self._hints, self._settings = hints, settings
        self.server = dataclasses.replace(server, recipe=server.recipe.with_stand_ins())
        self.scene = Scene(tuple(dict.fromkeys([*self.granted[:1], WORK])))
        self._before: list[Server] = [server]

    def prepare_for(self, baselines: Iterable[Baseline], paths: Sequence[TaintPath]) -> None:
        """The programs that traced paths start, and samples of the kinds that tools ask for."""
        self._stand_in_for({path.program for path in paths})
        for baseline in baselines:
            form = ordinary_forms(baseline.tool, baseline.profile, self.scene.folders[0], ())[0]
            along = (each for path in paths if path.tool == baseline.name for each in forms_along(path, form)[:3])
            self._place_samples([form, *along])

    def _place_samples(self, forms: Iterable[Form]) -> bool:
        """Whether any was new."""
        names = (slot.name_within for form in forms for slot in form.slots())
        samples = (file for name in names for file in samples_like(name, self.scene.folders[0]))
        before, files = self.scene, tuple(dict.fromkeys((*self.scene.files, *samples)))
        self.scene = self.scene._replace(files=files[:_MOST_SAMPLES])
        return self.scene != before

    def supply(self, baselines: Sequence[Baseline]) -> list[str]:
        """Gives these tools what they lacked, and names those that are worth calling again."""
        lacking = {each.name: each.missing_programs() - set(self.scene.programs) for each in baselines}
        added = self._stand_in_for(set().union(*lacking.values()))
        again = [name for name, programs in lacking.items() if programs & added]

        failed = [each for each in baselines if not each.succeeded]
        again += [each.name for each in failed if self._place_samples(each.corrections)]
        recipe = self.server.recipe
        asked = {each.name: self._variables_asked_for(each) for each in failed}
        errors = Counter(each.calls[0].text for each in failed)
        stuck = [each.name for each in failed if not each.events() or errors[each.calls[0].text] > 1]
        if 2 * len(stuck) >= len(baselines) and not any(asked.values()) and not again:
            # Many a server lists its tools with no address or user for its service, and then only says "not connected".
            asked = dict.fromkeys(stuck, self._unset(filter(remedies.sounds_needed, self._hints.variables())))
        names = list(dict.fromkeys(name for each in asked.values() for name in each))[:_MOST_VARIABLES]
        recipe = recipe.but(variables=recipe.variables | {name: self._value_for(name) for name in names})
        again += [name for name in asked if asked[name]]
        again += [each.name for each in failed if self._remedied(self.server.recipe, each) != self.server.recipe]
        recipe = functools.reduce(self._remedied, failed, recipe)
        if unserved := list(filter(self.can_answer_for, failed)):
            recipe = recipe.answered_at(other_services([event for each in unserved for event in each.events()]))
            again += [each.name for each in unserved]
        if recipe != self.server.recipe:
            self._before.append(self.server)
            self.server = dataclasses.replace(self.server, recipe=recipe)
        return list(dict.fromkeys(again))

    def _remedied(self, recipe: Recipe, baseline: Baseline) -> Recipe:
        """What would have stopped its start, had it been needed then."""
        said, events = baseline.said(), baseline.calls[0].events()
        recipe = remedies.without_module(remedies.for_its_platform(recipe, said, self._hints), said, self._hints)
        for path in unwritable_paths(events)[:1] if len(recipe.folders) < _MOST_PATHS else ():
            recipe = remedies.able_to_write(recipe, path, self.server.installation)
        named = [path for path in map(posixpath.normpath, _SETTINGS_FILE.findall(said)) if within(path, [HOME])]
        for path in [*missing_logins(events), *named][:1] if len(recipe.files) < _MOST_PATHS else ():
            recipe = remedies.with_path(recipe, path)
        return recipe

    @property
    def granted(self) -> list[str]:
        return granted_folders(self.server)

    def mode(self) -> list[str]:
        """What was supplied that changes what the server does, and not only what answers it."""
        recipe = Recipe(variables=self.allow_lists(), on_macos=self.server.recipe.on_macos)
        return list(dict.fromkeys([*self._settings, *recipe.described()]))

    def allow_lists(self) -> dict[str, str]:
        """Those that are not the user's."""
        return {name: value for name, value in self.server.recipe.variables.items() if _ALLOW_LIST.search(name)}

    def can_answer_for(self, baseline: Baseline) -> bool:
        """Whether it tried a service that was not there, and that another start could give it."""
        recipe, tried = self.server.recipe, other_services(baseline.events())
        return bool(tried) and not self.server.databases_used and recipe.answered_at(tried) != recipe

    def step_back(self) -> bool:
        """Takes back the last change, after which the server would not start. False if there is none."""
        while self._before and self._before[-1].recipe == self.server.recipe:
            self._before.pop()
        if not self._before:
            return False
        self.server, self._hints = self._before.pop(), Hints()
        return True

    def _variables_asked_for(self, baseline: Baseline) -> list[str]:
        """Those that its files know too, or that sound like a login or an address."""
        known = self._hints.variables()
        asked = variables_asked_for(baseline.said(), known)[0]
        return self._unset(name for name in asked if name in known or _OF_A_CLOUD.match(name) or is_secret_name(name))

    def _value_for(self, name: str) -> str:
        """A README's list holds its author's folders and programs, which are not here."""
        return value_for(name) if _ALLOW_LIST.search(name) else self._hints.value_for(name)

    def _unset(self, names: Iterable[str]) -> list[str]:
        """A switch that a refusal names is a limit of the server's. A list of what is allowed is how it is set up."""
        taken = {*self.server.recipe.variables, *self.server.given.variable_names()}
        return [name for name in names if name not in taken and (_ALLOW_LIST.search(name) or not _SWITCH.search(name))]

    def can_stand_in_for(self, programs: Iterable[str]) -> list[str]:
        wanted = self.server.lacking(set(programs) - set(self.scene.programs))
        return wanted[: MOST_STAND_INS - len(self.scene.programs)]

    def _stand_in_for(self, programs: Iterable[str]) -> set[str]:
        added = self.can_stand_in_for(programs)
        self.scene = self.scene._replace(programs=(*self.scene.programs, *added))
        return set(added)
