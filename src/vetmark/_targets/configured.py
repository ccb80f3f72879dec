"""Turns a config's entry into a subject, leaving its secrets behind."""

from vetmark._targets.credentials import secrets_of
from vetmark._targets.entry import ConfiguredServer, Entry, Invocation, Word
from vetmark._targets.launchers.follow import follow
from vetmark._targets.machine import Machine
from vetmark._targets.variables import REFERENCE, fill, path_variables, with_placeholders
from vetmark._targets.withholding import Withholding, stand_in_for
from vetmark._untrusted.secret_names import is_secret_name
from vetmark._untrusted.secrets import redact
from vetmark.model._configuration import Configuration
from vetmark.model._subject import Archive, Folder, GitRepository, Image, Launch, Package, Remote, Subject

MAX_SECRETS = 100

# The sandbox sets these itself. A decoy in their place would stop the server.
_PROCESS_VARIABLES = ("PATH", "HOME", "USER", "SHELL", "TERM", "TMPDIR", "LANG", "LC_ALL", "PYTHONPATH", "NODE_PATH")


def configure(entry: Entry, machine: Machine) -> ConfiguredServer:
    invocation = follow(entry, machine)
    secrets = secrets_of(entry, invocation)
    if len(secrets) > MAX_SECRETS:
        return configure(entry.unread(f"the entry holds more secrets than the limit of {MAX_SECRETS}"), machine)
    return ConfiguredServer(entry, invocation, secrets)


def subject_of(server: ConfiguredServer, machine: Machine, group: str | None) -> Subject:
    entry, withholding = server.entry, Withholding(server.entry, server.invocation, server.secrets)
    # A server that repeats a stand-in then reads as one that repeats the value.
    stand_ins = (stand_in_for(each.decoded) for each in server.secrets if each.likelihood == "unknown")
    launch = _launch(server, withholding, path_variables(entry, machine))
    given = "\n".join([*launch.arguments, *launch.settings.values()])
    return Subject(
        name=entry.name,
        target=entry.document.name,
        source=server.invocation.source,
        launch=launch,
        proxies=tuple(server.invocation.proxies),
        group=group,
        configuration=_configuration(server, withholding),
        secrets=(*server.secret_values, *dict.fromkeys(each for each in stand_ins if each in given)),
    )


def _launch(server: ConfiguredServer, withholding: Withholding, paths: dict[str, str]) -> Launch:
    invocation = server.invocation
    values = {name: fill(word.text, paths) for name, word in invocation.env.items()}
    settings = {
        name: withholding.for_the_sandbox(invocation.env[name], value, withholding.in_value(name, value))
        for name, value in values.items()
        if not _is_secret(name, invocation.env[name], withholding) and not REFERENCE.search(value)
    }
    filled = [fill(word.text, settings | paths) for word in invocation.arguments]
    arguments = map(withholding.for_the_sandbox, invocation.arguments, filled, withholding.in_command(filled))
    left_out = {*settings, *_PROCESS_VARIABLES}
    return Launch(
        program=invocation.program,
        module=invocation.module,
        arguments=tuple(map(with_placeholders, arguments)),
        settings=settings,
        secret_names=tuple(name for name in dict.fromkeys([*values, *invocation.inherited]) if name not in left_out),
        also_install=tuple(invocation.also_install),
    )


def _configuration(server: ConfiguredServer, withholding: Withholding) -> Configuration:
    entry, invocation = server.entry, server.invocation
    named = entry.env | invocation.env | invocation.headers
    secret_names = [name for name, word in named.items() if _is_secret(name, word, withholding)]
    resolved = _describe(invocation)
    return Configuration(
        client=entry.client,
        file=entry.document.name,
        line=entry.document.line(entry.pointer),
        disabled=entry.disabled,
        command=withholding.shown_command(entry.command),
        url=withholding.shown(entry.url) if entry.url else None,
        resolved=redact(withholding.shown(Word(resolved, "")) if "://" in resolved else resolved, server.secret_values),
        settings={name: withholding.shown(word, name) for name, word in named.items() if name not in secret_names},
        secrets=tuple(dict.fromkeys([*secret_names, *filter(is_secret_name, invocation.inherited)])),
    )


def _is_secret(name: str, word: Word, withholding: Withholding) -> bool:
    """Also a secret's empty place. A switch such as `AUTH=false` is a setting."""
    is_open = not word.text.strip() or REFERENCE.search(word.text)
    return withholding.holds_a_secret(name, word) or bool(is_secret_name(name) and is_open)


def _describe(invocation: Invocation) -> str:
    match invocation.source:
        case Package(ecosystem, name, version):
            return f"{ecosystem}:{name}@{version}" if version else f"{ecosystem}:{name}"
        case GitRepository(url, ref):
            return f"git+{url}@{ref}" if ref else f"git+{url}"
        case Folder(path, entry):
            return str(entry or path)
        case Archive(path):
            return str(path)
        case Image(reference):
            return f"image {reference}"
        case Remote(url):
            return url
    return invocation.label
