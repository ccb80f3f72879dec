"""What a release's own files say about starting it: its source, its README and its registry or bundle manifest."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vetmark._releases.python_project import PythonProject
from vetmark._releases.requirements import parse_requirements
from vetmark._startup.values import is_stand_in, secret, value_for
from vetmark._startup.words import VARIABLE, is_setting
from vetmark._surface.readme import readme_of
from vetmark._untrusted.files import read_bytes
from vetmark._untrusted.json_values import as_list, as_object
from vetmark._untrusted.secret_names import is_placeholder, is_secret_name
from vetmark.errors import InputError
from vetmark.model._release import Release

_MOST_SOURCE_BYTES = 24 * 2**20
_MOST_EXAMPLES = 4
_MOST_DOCUMENTED = 32
_SOURCE = re.compile(r"\.(?:[cm]?[jt]s|py)$")
_NOT_OWN = re.compile(r"(?:^|/)(?:node_modules|tests?|__tests__|examples?|scripts|docs)/|\.(?:test|spec|d)\.|test_")
_SAMPLE_SETTINGS = re.compile(r"(?i)\.env\.(?:example|sample|template)")
_READ_VARIABLE = re.compile(
    rb"""(?:env\.|env\[|environ\[|environ\.get\(|getenv\(|envvar=)\s*["']?([A-Z][A-Z0-9_]+)\b"""
)
_ARGUMENTS = re.compile(r'"args"\s*:\s*(\[[^\]]{0,2000}\])')
_ENVIRONMENT = re.compile(r'"env"\s*:\s*\{((?:[^{}]|\$\{[^{}]*\}){0,4000})\}')
_PAIR = re.compile(r'"([A-Za-z_]\w*)"\s*:\s*"([^"\n]*)"')
_ASSIGNMENT = re.compile(rf"""(?m)^(?:export )?({VARIABLE})=["']?([^\s"'#]*)""")
_EXTRA = re.compile(r'extra == "([\w.-]+)"')
_COMMAND_LINE = re.compile(r"(?m)^[$> ]*(?:npx|uvx|pipx run|bunx) ([^\n|&#]{1,300})$")


@dataclass(frozen=True)
class Example:
    """A way to start it that its authors show, with stand-ins for their placeholders."""

    arguments: tuple[str, ...]
    variables: dict[str, str]


@dataclass(frozen=True)
class Hints:
    context: str = ""
    """Its name."""
    read: tuple[str, ...] = ()
    """The variables that its source reads."""
    documented: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()
    readme: str = ""
    modules: frozenset[str] = frozenset()
    """The names that its own top folders and files are imported by."""
    extras: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """What each extra of its Python package would install."""

    def variables(self) -> list[str]:
        return list(dict.fromkeys([*self.read, *self.documented]))

    def value_for(self, name: str, output: str = "") -> str:
        shown = next((example.variables[name] for example in self.examples if name in example.variables), None)
        return shown or value_for(name, f"{self.context} {output}")


def gather_hints(release: Release, name: str, variables: Sequence[str] = ()) -> Hints:
    """`variables` are those that source analysis found."""
    readme = f"{readme_of(release, _SAMPLE_SETTINGS)}\n{readme_of(release)}"
    examples = [*_registry_examples(release, name), *_readme_examples(readme, release.artifact.name or name, name)]
    documented = [*(each for example in examples for each in example.variables), *re.findall(VARIABLE, readme)]
    return Hints(
        context=f"{name} {release.artifact.name or ''}",
        read=tuple(filter(is_setting, dict.fromkeys([*variables, *_read_variables(release, documented)]))),
        documented=tuple(filter(is_setting, dict.fromkeys(documented))),
        examples=tuple(example for number, example in enumerate(examples) if example not in examples[:number]),
        readme=readme,
        modules=frozenset(re.split("[/.]", file.removeprefix("src/"))[0] for file in release.files),
        extras=_extras(release) if release.ecosystem == "pypi" else {},
    )


def _extras(release: Release) -> dict[str, frozenset[str]]:
    extras: dict[str, frozenset[str]] = {}
    for requirement in parse_requirements(PythonProject(release).declared())[0]:
        for extra in _EXTRA.findall(str(requirement.marker)):
            extras[extra] = extras.get(extra, frozenset()) | {requirement.name}
    return extras


def _read(release: Release, file: str) -> bytes:
    try:
        return read_bytes(release.root / file)
    except InputError:
        return b""


def _read_variables(release: Release, documented: Sequence[str]) -> Iterator[str]:
    """Source that reads its settings through a helper still holds the names that its README gives."""
    room = _MOST_SOURCE_BYTES
    secrets = [name for name in dict.fromkeys(documented) if is_secret_name(name)][:_MOST_DOCUMENTED]
    for file in release.files:
        if room > 0 and _SOURCE.search(file) and not _NOT_OWN.search(file):
            room -= len(source := _read(release, file))
            yield from (name.decode() for name in _READ_VARIABLE.findall(source))
            yield from (name for name in secrets if name.encode(errors="replace") in source)


def _json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _registry_examples(release: Release, context: str) -> Iterator[Example]:
    for file in (file for file in release.files if posixpath.basename(file) == "server.json" and file.count("/") < 2):
        for package in map(as_object, as_list(as_object(_json(_read(release, file))).get("packages"))[:_MOST_EXAMPLES]):
            arguments: list[str] = []
            for entry in map(as_object, as_list(package.get("packageArguments"))):
                label = str(entry.get("name") or entry.get("valueHint") or "")
                if entry.get("isRequired") or "value" in entry:
                    arguments += [label] if entry.get("type") == "named" else []
                    arguments.append(_declared_value(label, entry, context))
            declared = map(as_object, as_list(package.get("environmentVariables")))
            wanted = {
                str(each.get("name")): each for each in declared if each.get("isRequired") or each.get("isSecret")
            }
            yield Example(tuple(arguments), {name: _declared_value(name, wanted[name], context) for name in wanted})


def _declared_value(name: str, entry: dict[str, Any], context: str) -> str:
    if entry.get("isSecret"):
        return secret(name)
    shown = entry.get("value") or entry.get("default") or next(iter(as_list(entry.get("choices"))), "")
    return _adapted(name, str(shown), context)


def _readme_examples(readme: str, package: str, context: str) -> Iterator[Example]:
    lines = [(found.end(), _json(found[1])) for found in _ARGUMENTS.finditer(readme)]
    lines += [(len(readme), _split(line)) for line in _COMMAND_LINE.findall(readme)]
    usable = [(end, after) for end, words in lines if (after := _after_package(words, package)) is not None]
    for end, arguments in usable[:_MOST_EXAMPLES]:
        block = _ENVIRONMENT.search(readme[end : end + 4000].partition("```")[0])
        pairs = _PAIR.findall(block[1]) if block else []
        variables = {name: _adapted(name, value, context) for name, value in pairs if is_setting(name)}
        yield Example(tuple(_adapted_arguments(arguments, context)), variables)
    block = _ENVIRONMENT.search(readme)
    for pairs in (_PAIR.findall(block[1]) if block else [], _ASSIGNMENT.findall(readme)):
        if pairs:
            yield Example((), {name: _adapted(name, value, context) for name, value in pairs[::-1] if is_setting(name)})


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return []


def _after_package(words: Any, package: str) -> list[str] | None:
    """The server's own arguments in a launcher's command line."""
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        return None
    if {"--rm", "install", "@smithery/cli", "@modelcontextprotocol/inspector"} & set(words):
        return None
    named = [number for number, word in enumerate(words) if re.fullmatch(rf"{re.escape(package)}(?:[@=\[].*)?", word)]
    if not named:
        return None
    return words[named[0] + (2 if words[named[0] - 1] in ("--from", "-p", "--package") else 1) :]


def _adapted_arguments(words: list[str], context: str) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        flag, equals, value = word.partition("=")
        if word.startswith("-"):
            yield f"{flag}={_adapted(flag, value, context)}" if equals else word
        else:
            yield _adapted(before if before.startswith("-") and "=" not in before else "", word, context)


def _adapted(name: str, example: str, context: str) -> str:
    """An example's value where it is usable as it stands, else one of the same kind."""
    if name and (is_secret_name(name) or ("://" not in example and is_stand_in(value_for(name)))):
        return value_for(name, context)
    if "://" in example:
        return value_for("url", "" if example.startswith("http") else example.partition(":")[0])
    if re.match(r"[~/]|\./|[A-Z]:\\", example):
        ending = posixpath.splitext(example)[1]
        return value_for("database file" if ending in (".db", ".sqlite") else "file" if ending else "folder")
    if re.fullmatch(r"[\w.,:*-]+", example) and (example in ("true", "false") or not is_placeholder(example)):
        return example
    return value_for(name or example, context)
