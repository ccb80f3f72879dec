"""Puts the guard before a config's entry, in that client's dialect, and takes it away again."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vetmark._guard.text_edits import Editor
from vetmark._targets.dialects import read_entries
from vetmark._targets.discovery import ConfigFile
from vetmark._targets.entry import Entry, Word
from vetmark._targets.guarded import (
    URL_VARIABLE,
    guard_options,
    header_variable,
    looked_through,
)
from vetmark._targets.values import lookup
from vetmark._untrusted import pointer
from vetmark._untrusted.documents import Document
from vetmark.errors import InputError

# The keys for a command and its variables, and the type of such an entry.
_USUAL = ("command", "env", "stdio")
_BY_SECTION = {"extensions": ("cmd", "envs", "stdio"), "mcp": ("command", "environment", "local")}
_TYPE_KEYS = ("type", "transportType")
_CLIENT_SIGNS_IN = (
    "oauth", "auth", "authProviderType", "headersHelper", "http_headers_helper", "bearer_token_env_var",
    "env_http_headers", "requestOptions",
)  # fmt: skip


class CannotWrap(InputError):
    """The message says why, with no secret in it."""


class Rewritten(NamedTuple):
    document: Document
    refused: dict[str, str]
    """By pointer, why an entry was left as it is."""


_Edit = Callable[[Editor, Entry], None]


def entries_of(document: Document) -> list[Entry]:
    """Each looked through, whichever installation's guard it has."""
    path = Path(document.name)
    return list(map(looked_through, read_entries(document, ConfigFile("", path, path.parent))))


def wrap(document: Document, prefixes: Mapping[str, Sequence[str]], secret_urls: Container[str] = ()) -> Rewritten:
    """By an entry's pointer, the guard's command line without `--was` and `--`. `secret_urls` are kept off it."""

    def edit(editor: Editor, entry: Entry) -> None:
        if entry.problem:
            raise CannotWrap(entry.problem)
        if entry.url:
            _wrap_remote(editor, entry, entry.url, prefixes[entry.pointer], entry.pointer in secret_urls)
        else:
            _wrap_local(editor, entry, prefixes[entry.pointer])

    entries = [each for each in entries_of(document) if each.pointer in prefixes]
    wanted = [
        each.pointer
        for each in entries
        if prefix_of(each) != list(prefixes[each.pointer]) or (each.pointer in secret_urls and not hides_url(each))
    ]
    bare, stuck = unwrap(document, wanted)
    wrapped, refused = _edited(bare, [at for at in wanted if at not in stuck], edit, is_guarded=True)
    if any(each.guard and each.pointer in refused for each in entries):
        # It must keep the guard that it has.
        wrapped = wrap(document, {at: each for at, each in prefixes.items() if at not in refused}, secret_urls).document
    return Rewritten(wrapped, stuck | refused)


def unwrap(document: Document, pointers: Iterable[str]) -> Rewritten:
    guarded = {each.pointer for each in entries_of(document) if each.guard}
    return _edited(document, [at for at in pointers if at in guarded], _unwrap, is_guarded=False)


def prefix_of(entry: Entry) -> list[str]:
    words = [word.text for word in entry.guard[:-1]]
    return words[:-2] if "--was" in words[3::2] else words


def hides_url(entry: Entry) -> bool:
    return bool(entry.guard and entry.url and entry.url.pointer.endswith(f"/{URL_VARIABLE}"))


def _edited(document: Document, pointers: list[str], edit: _Edit, is_guarded: bool) -> Rewritten:
    """All are edited at once. The result is read again, and has to start the same servers."""
    if not pointers:
        return Rewritten(document, {})
    before, editor, refused = {each.pointer: each for each in entries_of(document)}, Editor(document), {}
    for at in pointers:
        try:
            edit(editor, before[at])
        except CannotWrap as error:
            refused[at] = str(error)
    rest = [at for at in pointers if at not in refused]
    try:
        edited = Document(document.name, editor.result(), document.syntax)
        after = {each.pointer: (*_meaning(each), bool(each.guard)) for each in entries_of(edited)}
    except InputError:
        cause, wrong = "its entry is laid out in a way that cannot be edited safely", rest
    else:
        marks = {at: bool(each.guard) for at, each in before.items()} | dict.fromkeys(rest, is_guarded)
        expected = {at: (*_meaning(each), marks[at]) for at, each in before.items()}
        if after == expected:
            return Rewritten(edited, refused)
        cause = "its entry cannot be edited safely; write its command and args out in it, as text and a list"
        wrong = [at for at in rest if after.get(at) != expected[at]]

    if len(rest) == 1:
        return Rewritten(document, refused | {rest[0]: cause})
    if 0 < len(wrong) < len(rest):
        refused |= dict.fromkeys(wrong, cause)
        batches = [[at for at in rest if at not in refused]]
    else:
        # Which edit did the harm is not known.
        batches = [rest[: len(rest) // 2], rest[len(rest) // 2 :]]
    for batch in batches:
        document, more = _edited(document, batch, edit, is_guarded)
        refused |= more
    return Rewritten(document, refused)


def _meaning(entry: Entry) -> tuple[object, ...]:
    named = [{name: word.text for name, word in each.items()} for each in (entry.env, entry.headers)]
    return entry.name, [word.text for word in entry.command], entry.url and entry.url.text, entry.transport, named


def _wrap_local(editor: Editor, entry: Entry, prefix: Sequence[str]) -> None:
    first = entry.command[0]
    holder = _parent(first.pointer)
    if isinstance(lookup(entry.document, holder), list):
        editor.prepend(holder, [*prefix, "--"])
        return
    editor.set_value(first.pointer, prefix[0])
    moved, arguments = [*prefix[1:], "--", first.text], f"{holder}/args"
    if "args" not in lookup(entry.document, holder):
        editor.add_after(first.pointer, "args", moved)
    elif lookup(entry.document, arguments):
        editor.prepend(arguments, moved)
    else:
        editor.set_value(arguments, moved)


def _wrap_remote(editor: Editor, entry: Entry, url: Word, prefix: Sequence[str], is_secret: bool) -> None:
    body, (command_key, env_key, kind) = _parent(url.pointer), _dialect(entry)
    members = lookup(entry.document, body)
    if key := next((key for key in _CLIENT_SIGNS_IN if members.get(key)), None):
        raise CannotWrap(f"the client signs in to it by itself ({key}); give the entry a header instead")
    if entry.headers and env_key in members:
        raise CannotWrap(f"it has both headers and {env_key}; remove {env_key}, which a remote server does not get")
    was = pointer.parts(url.pointer)[-1]
    if type_key := next((key for key in _TYPE_KEYS if key in members), None):
        was += f"={members[type_key]}"
        editor.set_value(f"{body}/{type_key}", kind)
    words = [*prefix, "--was", was, "--", URL_VARIABLE if is_secret else url.text]
    if is_secret and (variables := [*entry.headers.values(), *entry.env.values()]):
        editor.add_after(variables[0].pointer, URL_VARIABLE, url.text)
    elif is_secret and env_key in members:
        editor.set_value(f"{body}/{env_key}", {URL_VARIABLE: url.text})
    elif is_secret:
        editor.add_after(url.pointer, env_key, {URL_VARIABLE: url.text})
    editor.rename(url.pointer, command_key)
    if kind == "local":
        editor.set_value(url.pointer, words)
    else:
        editor.set_value(url.pointer, words[0])
        editor.add_after(url.pointer, "args", words[1:])
    for holder in {_parent(word.pointer) for word in entry.headers.values()}:
        editor.rename(holder, env_key)
    for name, word in entry.headers.items():
        editor.rename(word.pointer, header_variable(name))


def _unwrap(editor: Editor, entry: Entry) -> None:
    program, arguments = entry.guard[0].pointer, _parent(entry.guard[1].pointer)
    is_one_list = _parent(program) == arguments
    if entry.url:
        _unwrap_remote(editor, entry, entry.url, arguments if is_one_list else program)
    elif is_one_list:
        editor.drop_first(arguments, len(entry.guard))
    else:
        editor.set_value(program, entry.command[0].text)
    if not is_one_list and entry.command[1:]:
        editor.drop_first(arguments, len(entry.guard))
    elif not is_one_list:
        editor.remove_after(program, arguments)


def _unwrap_remote(editor: Editor, entry: Entry, url: Word, command: str) -> None:
    body = _parent(command)
    key, _, kind = guard_options(entry.guard)["--was"].partition("=")
    editor.rename(command, key)
    editor.set_value(command, url.text)
    if hides_url(entry):
        editor.remove(url.pointer if entry.headers or entry.env else _parent(url.pointer))
    if kind and (type_key := next((key for key in _TYPE_KEYS if key in lookup(entry.document, body)), None)):
        editor.set_value(f"{body}/{type_key}", kind)
    for holder in {_parent(word.pointer) for word in entry.headers.values()}:
        editor.rename(holder, "http_headers" if entry.pointer.startswith("/mcp_servers/") else "headers")
    for name, word in entry.headers.items():
        editor.rename(word.pointer, name)


def _dialect(entry: Entry) -> tuple[str, str, str]:
    return _BY_SECTION.get(_parent(entry.pointer)[1:], _USUAL)


def _parent(at: str) -> str:
    return at.rpartition("/")[0]
