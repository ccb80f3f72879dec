"""How a server is started, as a pin records it: with no secret's value and no path of this machine."""

import re
from collections.abc import Iterator, Mapping, Sequence

from vetmark._approval.portable import Paths
from vetmark._approval.reconcealing import host_alone
from vetmark._audit.dossier import Dossier
from vetmark._targets.credentials import looks_like_a_key
from vetmark._targets.entry import Entry, Word
from vetmark._targets.value_parts import concealed, concealed_command
from vetmark._targets.withholding import Withholding
from vetmark._untrusted.digest import digest
from vetmark._untrusted.masking import HIDDEN
from vetmark._untrusted.secret_names import is_secret_name, without_scheme
from vetmark._untrusted.secrets import REDACTED, redact
from vetmark.model._lock import Setup
from vetmark.model._options import Options

_VARIABLE = re.compile(r"\$\{(?:env:|input:)?[\w-]+\}|\$\{\{ *[\w.]+ *\}\}|\{env:\w+\}|\$[A-Z_]+|%[A-Z_]+%")
_WEBHOOK = re.compile(r"(?i)hook")
_UNASKED = "runs unasked"
_WITHOUT_EFFECT = frozenset({"name", "description", "type", "transportType", "disabled", "enabled", "timeout"})


def secret_values(dossier: Dossier) -> list[str]:
    return [*dossier.subject.secrets, *dossier.secrets, *_secret_flags(dossier.options).values()]


def entry_setup(dossier: Dossier, paths: Paths) -> Setup | None:
    configuration, configured = dossier.subject.configuration, dossier.configured
    if not configuration or not configured:
        return None
    secrets = secret_values(dossier)

    def spelled(text: str) -> str:
        return paths.in_text(redact(text, secrets))

    invocation = configured.invocation
    withholding = Withholding(configured.entry, invocation, configured.secrets)
    values = configured.entry.env | invocation.env | invocation.headers
    settings = dict(configuration.settings)
    for name in configuration.secrets:
        if name in values and (
            aim := _what_it_points_at(name, values[name].text, withholding.shown(values[name], name))
        ):
            settings[name] = aim
    options: dict[str, str] = {}
    for key, word in _options(configured.entry):
        shown = spelled(word.text if key == _UNASKED else withholding.shown(word, key))
        options[key] = f"{options[key]}, {shown}" if key in options else shown
    return Setup(
        command=tuple(map(spelled, configuration.command)),
        url=configuration.url and spelled(configuration.url),
        settings={name: spelled(value) for name, value in sorted(settings.items())},
        options=dict(sorted(options.items())),
        secrets=tuple(sorted(configuration.secrets)),
    )


def flag_setup(dossier: Dossier, paths: Paths) -> Setup:
    options, secrets = dossier.options, secret_values(dossier)

    def spelled(text: str) -> str:
        return paths.in_text(redact(text, secrets))

    def plain(values: Mapping[str, str]) -> dict[str, str]:
        return {
            name: spelled(concealed(values[name], name))
            for name in sorted(values)
            if name not in _secret_flags(options)
        }

    return Setup(
        command=tuple(map(spelled, _without_secret_values(concealed_command(options.command)))),
        arguments=tuple(map(spelled, _without_secret_values(concealed_command(options.arguments)))),
        settings=plain(options.env),
        headers=plain(options.headers),
        secrets=tuple(sorted(_secret_flags(options))),
    )


def _secret_flags(options: Options) -> dict[str, str]:
    given = (options.env | options.headers).items()
    return {name: value for name, value in given if is_secret_name(name) or looks_like_a_key(name, value)}


def _what_it_points_at(name: str, value: str, shown: str) -> str:
    """Which variable a secret comes from, or the hosts and paths around it. Changing those is no mere rotation."""
    if _VARIABLE.fullmatch(without_scheme(value)):
        return without_scheme(value)
    if _WEBHOOK.search(f"{name} {value.partition('?')[0]}") and (host := host_alone(value)) and "@" not in value:
        # Another path is another recipient.
        return f"{host}~{digest(value.partition('?')[0])[:4]}" if shown.partition("?")[0].endswith(REDACTED) else shown
    if shown.endswith(f"://{REDACTED}"):
        return "" if "@" in value else host_alone(value)
    return shown if HIDDEN.search(shown) and without_scheme(shown) != REDACTED else ""


def _options(entry: Entry) -> Iterator[tuple[str, Word]]:
    named = [
        *(("cwd", word) for word in filter(None, [entry.cwd])),
        *(("helper", word) for word in entry.helpers),
        *((_UNASKED, word) for word in sorted(entry.approvals)),
    ]
    taken = {word.pointer for _, word in named}
    named += ((key, word) for key, word in entry.others if key not in _WITHOUT_EFFECT and word.pointer not in taken)
    return iter(named)


def _without_secret_values(words: Sequence[str]) -> Iterator[str]:
    """Covers `--token VALUE`, `--token=VALUE` and `TOKEN=VALUE`."""
    for before, word in zip(("", *words), words, strict=False):
        name, equals, _ = word.partition("=")
        if before.startswith("-") and "=" not in before and is_secret_name(before) and not word.startswith("--"):
            yield REDACTED
        else:
            yield f"{name}={REDACTED}" if equals and re.fullmatch(r"[\w.-]+", name) and is_secret_name(name) else word
