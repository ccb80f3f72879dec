"""How a server was started, as a reproduction stores it. It holds no secret, and is untrusted when read back."""

import json
from collections.abc import Sequence

import msgspec

from vetmark._audit.redaction import redacted
from vetmark._probes.scene.furnishing import can_furnish
from vetmark._sandbox.layout import ALWAYS_WRITABLE, within
from vetmark._sandbox.watch.replies import Reply
from vetmark._startup.recipe import Recipe
from vetmark._startup.server import Server
from vetmark._startup.values import secret
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.secret_names import is_secret_name
from vetmark.errors import InputError
from vetmark.model._base import JsonObject, Record, as_json_object
from vetmark.model._options import Options
from vetmark.model._subject import Launch


class Start(Record, frozen=True, kw_only=True, omit_defaults=True):
    launch: Launch | None = None
    command: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    env: dict[str, str] = {}
    replies: tuple[Reply, ...] = ()
    recipe: Recipe | None = None

    def under(self, options: Options) -> Options:
        """Options that start the server this way again. Their own command, arguments and variables come first."""
        return msgspec.structs.replace(
            options,
            run=True,
            command=options.command or self.command,
            arguments=options.arguments or self.arguments,
            env=self.env | options.env,
        )


def record_start(server: Server) -> JsonObject:
    given = server.given
    launch = None if given.launch == Launch() else given.launch
    start = Start(launch=launch, command=given.command, arguments=given.arguments, env=given.env)
    return stored_start(msgspec.structs.replace(start, replies=server.replies, recipe=server.recipe))


def stored_start(start: Start, secrets: Sequence[str] = ()) -> JsonObject:
    """A secret variable comes back as a decoy. `secrets` are taken out wherever else they stand."""
    env = {name: secret(name) if is_secret_name(name) else value for name, value in start.env.items()}
    return as_json_object(redacted(msgspec.structs.replace(start, env=env), secrets))


def read_start(stored: JsonObject) -> Start:
    try:
        start = msgspec.convert(stored, Start)
    except msgspec.ValidationError as error:
        raise InputError(f"the reproduction's start is damaged: {error}") from error
    if "\\u0000" in json.dumps(stored):
        raise InputError("the reproduction's start holds a NUL character")
    recipe = start.recipe or Recipe()
    refused = [path for path in (*recipe.folders, *recipe.files) if not can_furnish(path)]
    refused += [path for path in recipe.files if not within(path, (*ALWAYS_WRITABLE, *recipe.folders))]
    if refused:
        raise InputError(f"a reproduction cannot place {one_line(refused[0], 100)} in the sandbox")
    return start
