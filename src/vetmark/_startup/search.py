"""Tries recipes until the server lists its tools, following each obstacle to the next."""

import dataclasses
from collections.abc import Callable, Iterator

from vetmark._sandbox.backends.interface import SandboxError
from vetmark._startup import remedies
from vetmark._startup.attempt import NO_PROGRAM, Attempt, ask_for_help, attempt
from vetmark._startup.hints import Hints
from vetmark._startup.lacks import missing_programs, sought_programs
from vetmark._startup.recipe import Recipe, Variant
from vetmark._startup.server import Server
from vetmark._startup.values import secret
from vetmark._startup.words import newer_runtime, shows_usage
from vetmark._untrusted.secret_names import is_secret_name
from vetmark.model._options import Progress
from vetmark.model._release import Installation

MOST_ATTEMPTS = 20
MOST_HANGS = 3
_MOST_FROM_ONE_START = 14
_MOST_UNASKED_DECOYS = 16
_MOST_PROGRAMS = 4


class Search:
    def __init__(
        self, server: Server, hints: Hints, reinstall: Callable[[Variant], Installation | None], progress: Progress
    ) -> None:
        """`server` has an empty recipe.

        `reinstall` gives None where that cannot be done.
        """
        self._server, self._hints, self._progress = server, hints, progress
        self._reinstall = reinstall
        given = server.given
        self._free = remedies.Freedom(
            taken=frozenset(given.variable_names()), arguments=not given.command, dependencies=not given.image
        )
        self._tried: list[Recipe] = []
        self._obstacles: set[str] = set()
        self._furthest: tuple[int, Attempt] | None = None
        self.attempts: list[Attempt] = []
        self.servers: list[Server] = []
        """One for each start, those that only asked for help included."""

    def run(self, remembered: Recipe | None, *, configured: bool) -> Attempt:
        """The attempt that listed, or else the one that got furthest.

        Where no config says which secrets the server gets, it gets a decoy for each one that its source reads.
        """
        if remembered and (outcome := self._try(remembered)):
            if outcome.listed:
                return self._with_schemas(outcome)
            self._tried.clear()
        wanted = [name for name in self._hints.read if is_secret_name(name) and name not in self._free.taken]
        decoys = {} if configured else {name: secret(name) for name in wanted[:_MOST_UNASKED_DECOYS]}
        first = Recipe(variables=decoys)
        for recipe in (first, Recipe(), *(first.but(program=name) for name in self._other_programs())):
            if found := self._follow(recipe, 0, len(self.attempts) + _MOST_FROM_ONE_START):
                return self._with_schemas(found)
        assert self._furthest
        return self._furthest[1]

    def _with_schemas(self, outcome: Attempt) -> Attempt:
        """A schema library that is newer than the server can leave every tool without its parameters."""
        if outcome.lost_its_schemas and not outcome.server.recipe.as_of_release:
            dated = self._try(outcome.server.recipe.but(as_of_release=True))
            if dated and dated.listed and not dated.lost_its_schemas:
                return dated
        return outcome

    def _other_programs(self) -> list[str]:
        given, installation = self._server.given, self._server.installation
        if (
            installation is None
            or given.command
            or given.launch.module
            or given.launch.program in installation.programs
        ):
            return []
        return list(installation.programs)[1:_MOST_PROGRAMS]

    def _follow(self, recipe: Recipe, depth: int, until: int) -> Attempt | None:
        if not (outcome := self._try(recipe)) or outcome.listed:
            return outcome
        if outcome.signature() in self._obstacles or (depth and remedies.rejects_arguments(outcome.output)):
            return None
        self._obstacles.add(outcome.signature())
        serving = bool(outcome.listing) or outcome.wants_login
        progress = depth + MOST_ATTEMPTS * (2 * serving - bool(recipe.program))
        # An error that our own refusal caused says nothing of what the server needs.
        if self._furthest is None or (progress > self._furthest[0] and recipe.reply_status == 200):
            self._furthest = (progress, outcome)
        hopeless = outcome.limit or outcome.problem == NO_PROGRAM or newer_runtime(outcome.output)
        for remedy in () if hopeless else self._remedies(outcome):
            if len(self.attempts) >= until or self._spent():
                break
            if found := self._follow(remedy, depth + 1, until):
                return found
        return None

    def _remedies(self, outcome: Attempt) -> Iterator[Recipe]:
        recipe, installation = outcome.server.recipe.but(listener=None), outcome.server.installation
        obstacle = remedies.Obstacle(
            output=outcome.output,
            exited=not (outcome.hung or outcome.listing),
            made_requests=outcome.made_requests,
            services=outcome.other_services,
            quoted_decoys=tuple(
                decoy.name for box in outcome.server.boxes for decoy in box.decoys if decoy.marker in outcome.output
            ),
            events=outcome.events(),
            installation=installation,
        )
        if not recipe.program and shows_usage(outcome.output):
            # A package's first program may be one for people.
            yield from (recipe.but(program=name) for name in self._other_programs() if "mcp" in name)
        if programs := outcome.server.lacking(missing_programs(outcome.events(), outcome.output)):
            yield recipe.but(programs=(*recipe.programs, *programs))
        yield from remedies.asked_for(recipe, obstacle, self._hints, self._free)
        if programs := outcome.server.lacking(sought_programs(outcome.events())):
            yield recipe.but(programs=(*recipe.programs, *programs))
        image = self._server.given.unpacked
        if image and not recipe.writable and "read-only file system" in outcome.output.lower():
            yield recipe.but(writable=image.directory.lstrip("/"))
        yield from remedies.guessed(recipe, obstacle, self._hints, self._free)
        if self._free.arguments and not outcome.listing and not recipe.arguments and not self._spent():
            self.servers.append(asking := outcome.server.unrecorded(recipe.but(arguments=("--help",))))
            yield from remedies.offered_in_help(recipe, obstacle, ask_for_help(asking), self._hints)

    def _spent(self) -> bool:
        stuck = sum(each.hung or bool(each.limit) for each in self.attempts)
        return len(self.attempts) >= MOST_ATTEMPTS or stuck >= MOST_HANGS

    def _try(self, recipe: Recipe) -> Attempt | None:
        if recipe in self._tried or self._spent():
            return None
        self._tried.append(recipe)
        is_other = any(recipe.variant)
        installation = self._reinstall(recipe.variant) if is_other else self._server.installation
        if is_other and not installation:
            return None
        supplied = "; ".join(recipe.described())
        self._progress(
            f"Starting {self._server.given.name} in the sandbox" + (f", with {supplied}" if supplied else "")
        )
        self.servers.append(dataclasses.replace(self._server, recipe=recipe, installation=installation, boxes=[]))
        try:
            self.attempts.append(attempt(self.servers[-1]))
        except SandboxError:
            # The server's words shape later sandboxes. One that cannot be built must not cost what was seen so far.
            if not self._furthest:
                raise
            return None
        return self.attempts[-1]
