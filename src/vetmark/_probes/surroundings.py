"""The server as it is probed and the scene around it, which grow by what failed calls turn out to lack."""

import dataclasses
import re
import shutil
from collections.abc import Iterable, Sequence

from vetmark._probes.baseline import Baseline
from vetmark._probes.boundaries import granted_folders
from vetmark._probes.forms import forms_along, ordinary_forms
from vetmark._probes.scene.furnishing import Scene, samples_like
from vetmark._probes.scene.recorders import MOST_RECORDERS, PROGRAM_NAME
from vetmark._sandbox.plan import WORK
from vetmark._startup.attempt import other_services
from vetmark._startup.hints import Hints
from vetmark._startup.remedies import sounds_needed
from vetmark._startup.server import Server
from vetmark._startup.words import variables_asked_for
from vetmark.model._reproduction import PlacedFile
from vetmark.model._taint_paths import TaintPath

_MOST_SAMPLES = 20
_MOST_VARIABLES = 12
_TEXT_READ = 2000
_LIFTS_A_LIMIT = re.compile(r"ALLOW|ENABLE|DISABLE|UNSAFE|INSECURE|DANGER|SKIP|TRUST|READ_?ONLY|MODE$|CONFIRM|PERMIT")


class Surroundings:
    def __init__(self, server: Server, hints: Hints) -> None:
        self._hints = hints
        self.server = dataclasses.replace(server, recipe=server.recipe.with_stand_ins())
        self.granted = granted_folders(server)
        self.scene = Scene(tuple(dict.fromkeys([*self.granted[:1], WORK])))
        self._before: list[Server] = [server]

    def prepare_for(self, baselines: Iterable[Baseline], paths: Sequence[TaintPath]) -> None:
        """The programs that traced paths start, and samples of the kinds that tools ask for."""
        self._stand_in_for({path.program for path in paths})
        base, samples = self.scene.folders[0], set[PlacedFile]()
        for baseline in baselines:
            form = ordinary_forms(baseline.tool, baseline.profile, base, ())[0]
            along = (each for path in paths if path.tool == baseline.name for each in forms_along(path, form)[:3])
            names = (slot.name_within for each in (form, *along) for slot in each.slots())
            samples.update(file for name in names for file in samples_like(name, base))
        files = dict.fromkeys((*self.scene.files, *sorted(samples, key=lambda file: file.path)))
        self.scene = self.scene._replace(files=tuple(files)[:_MOST_SAMPLES])

    def supply(self, baselines: Sequence[Baseline]) -> list[str]:
        """Gives these tools what they lacked, and names those that are worth calling again."""
        lacking = {each.name: each.missing_programs() - set(self.scene.programs) for each in baselines}
        added = self._stand_in_for(set().union(*lacking.values()))
        again = [name for name, programs in lacking.items() if programs & added]

        failed = [each for each in baselines if not each.succeeded]
        recipe = self.server.recipe
        asked = {each.name: self._variables_asked_for(each) for each in failed}
        stuck = [each.name for each in failed if not each.events()]
        if 2 * len(stuck) >= len(baselines) and not any(asked.values()):
            # Many a server lists its tools with no address or user for its service, and then only says "not connected".
            asked = dict.fromkeys(stuck, self._unset(filter(sounds_needed, self._hints.read)))
        names = list(dict.fromkeys(name for each in asked.values() for name in each))[:_MOST_VARIABLES]
        recipe = recipe.but(variables=recipe.variables | {name: self._hints.value_for(name) for name in names})
        again += [name for name in asked if asked[name]]
        if unserved := list(filter(self.can_answer_for, failed)):
            recipe = recipe.answered_at(other_services([event for each in unserved for event in each.events()]))
            again += [each.name for each in unserved]
        if recipe != self.server.recipe:
            self._before.append(self.server)
            self.server = dataclasses.replace(self.server, recipe=recipe)
        return list(dict.fromkeys(again))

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
        """Those that its files know too."""
        known = self._hints.variables()
        said = "\n".join(dict.fromkeys(called.text[:_TEXT_READ] for called in baseline.calls))
        return self._unset(name for name in variables_asked_for(said, known)[0] if name in known)

    def _unset(self, names: Iterable[str]) -> list[str]:
        """A switch that a refusal names is a limit of the server's, and no login that it lacks."""
        taken = {*self.server.recipe.variables, *self.server.given.variable_names()}
        return [name for name in names if name not in taken and not _LIFTS_A_LIMIT.search(name)]

    def can_stand_in_for(self, programs: Iterable[str]) -> list[str]:
        wanted = sorted(name for name in programs if PROGRAM_NAME.fullmatch(name) and name not in self.scene.programs)
        if wanted and self.server.installation:
            path = self.server.prepared().plan.environment["PATH"]
            wanted = [name for name in wanted if not shutil.which(name, path=path)]
        return wanted[: MOST_RECORDERS - len(self.scene.programs)]

    def _stand_in_for(self, programs: Iterable[str]) -> set[str]:
        added = self.can_stand_in_for(programs)
        self.scene = self.scene._replace(programs=(*self.scene.programs, *added))
        return set(added)
