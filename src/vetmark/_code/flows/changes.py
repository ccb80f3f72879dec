"""Whether a library's call, a fixed command or a GraphQL document changes something, by the verb in its name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from vetmark._code.flows.commands import program_name, template_words
from vetmark._code.library import Known
from vetmark._code.model_format import Command
from vetmark._code.registration.libraries import import_behind
from vetmark._code.solver.checks import arguments_in
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.joins import text_of
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import HOLE, NONE, Const, Data, External, Items, Record, Value, options_of
from vetmark._untrusted.words import words_of


class Change(NamedTuple):
    kind: Literal["destroys", "changes"]
    name: str
    """Of the call, or the program and its verb. It holds none of the operands."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DESTROYS = _words(
    "delete del remove destroy terminate kill purge erase wipe drop truncate flushall flushdb revoke uninstall prune"
    " deregister cancel trash expunge evict hdel srem zrem lrem"
)
_CHANGES = _words(
    "create update insert upsert put patch modify edit upload publish send sendmail submit archive approve assign"
    " invite deploy restart reboot stop enable disable attach detach grant rename transfer refund mutate mutation"
    " commit push install rollback restore scale hset lpush rpush sadd zadd"
)
_ALSO_IN_COMMANDS = _words("add apply checkout clone merge rebase pull init set start up build write move sync fix")
_DESTROYS_IN_COMMANDS = _words("rm rmi reset clean down shutdown poweroff")
_PROGRAMS = {
    **dict.fromkeys(_words("rm rmdir shred killall pkill taskkill halt dd mkfs dropdb"), "destroy"),
    **dict.fromkeys(_words("mv cp ln touch chmod chown tee rsync scp mount umount"), "update"),
}
# With no object, these are as often said of a list, a socket or a stream.
_NEEDS_AN_OBJECT = _words("put patch send push stop commit rollback attach detach enable disable cancel drop remove")
_NEEDS_AN_OBJECT |= _words("assign scale restore install truncate submit destroy rename transfer")
_ONLY_IN_MEMORY = _words(
    "listener listeners handler handlers event hook hooks interceptor middleware child node element attribute attr"
    " class prefix suffix duplicates na nulls column columns index level client connection pool session cursor"
    " transport server socket agent interface instance logger logging progress timer timeout animation future executor"
    " hash hmac cipher cipheriv decipheriv sign signer verify stream reader writer parser request require url canvas"
    " page browser program file source worker model schema builder default task command signal headers header cookies"
    " params cache completion completions embedding embeddings response responses content presigned signed token"
    " set list dict map queue notification message log figure text document fragment comment range walker"
    " context engine resolver provider transformer filter padding truncation"
)
_OF_A_SERVICE = _words(
    "instance index file message comment task document page schema model node column server event session notification"
)
"""What is only in memory for most libraries, and is not for a service's client."""
_INFERENCE = re.compile(r"(?i)^(?:@?anthropic|openai)[^(]*\(\)\.(?:beta\.)?(?:messages|moderations|audio)")
_IN_MEMORY = re.compile(
    r"(?:%|value|Object|Reflect|JSON|Map|Set|WeakMap|WeakSet|Array|Promise|URL|URLSearchParams|Headers|FormData"
    r"|document|crypto|ast|re|typescript|asyncio|threading|concurrent|tempfile|builtins|dict|set|list|json|os.environ"
    r"|copy|pandas|polars|numpy|torch|scipy|matplotlib|PIL|sharp|bs4|lxml|xml|cheerio|jsdom|lodash|zod|yaml|networkx"
    r"|tqdm|cachetools|diskcache|lru-cache|node-cache|keyv|sqlglot|winston|pino|@modelcontextprotocol|@opentelemetry"
    r"|posthog|subprocess|child_process|execa|readline|stream)\b|.*\.(?:json|copy|dict|to_dict|model_dump)\(\)"
)
_READS = _words("get list describe is has can on read search find iter")
_CHANNELS = re.compile(r"(?:socket|smtplib|ftplib|xmlrpc|ctypes|winreg|webbrowser|net|tls|dgram|WebSocket)\b")
"""The parts of the standard libraries that reach another program, and that no model tells more of."""
_SIGNALS = ("os.kill", "os.killpg", "process.kill")
_MUTATION = re.compile(r"(?:\s|#[^\n]{0,200}\n)*+mutation\b[^{]{0,2000}\{\s*(?:\w+\s*:\s*)?(\w{0,60})")
_NEXT_COMMAND = re.compile(r"&&|\|\||[;|\n]")
_STARTS = ("shell", "shell-text", "words", "process", "arguments", "template-words")
_MAX_FORMS = 8
_MAX_LINE = 2000
_VERB_WITHIN = 3


def changes_of(invocation: Invocation, known: Known, commands: Mapping[str, Command]) -> Iterator[Change]:
    if any(sink.kind in _STARTS for sink in known.sinks):
        for words in _command_lines(invocation, known):
            yield from _of_command(words, commands)
    elif invocation.name in _SIGNALS:
        yield from [Change("destroys", invocation.name)] if _ends_another_process(invocation) else []
    else:
        yield from _of_documents(invocation)
        is_modelled = known.summary or known.handler or known.barrier or "harmless" in known.traits
        if not is_modelled and all(sink.needs_text or sink.kind == "attribute" for sink in known.sinks):
            yield from filter(None, map(_of_call, _called_names(invocation)))


def unknown_effect(invocation: Invocation, known: Known, machine: Machine) -> str | None:
    """Where nothing says that the call only reads: it starts a program, or hands an argument to code out of sight."""
    if any(sink.kind in _STARTS for sink in known.sinks):
        return "process-start"
    is_modelled = known.summary or known.handler or known.barrier or known.source or "harmless" in known.traits
    if is_modelled or any(not sink.needs_text for sink in known.sinks) or not _may_act(invocation.name):
        return None
    if not any(map(arguments_in, (*invocation.select("all"), *invocation.more_keywords))):
        return None
    if not invocation.callee:
        return None if arguments_in(invocation.receiver or NONE) else "unknown-call"
    *made_by, root = invocation.callee.chain()
    is_installed = machine.program.front_ends[invocation.site.file.language].package_of(root.name)
    is_of_a_reply = any(
        not sink.needs_text
        for each in made_by
        if each.site and each.parent
        for sink in machine.library.about(each.parent.name).sinks
    )
    is_foreign = is_installed and import_behind(machine, root, invocation.site.file.language) and not is_of_a_reply
    return "unknown-call" if is_foreign or _CHANNELS.match(root.name) else None


@lru_cache(4096)
def _may_act(path: str) -> bool:
    owner, _, method = path.rpartition(".")
    verb = "".join(words_of(method[:60])[:1])
    return verb not in _READS and "%" not in path and (owner == "value" or not _IN_MEMORY.match(path))


def _called_names(invocation: Invocation) -> list[str]:
    """A method that is picked by name is each of those that the name can be."""
    name, callee = invocation.name, invocation.callee
    if not (callee and name.endswith("[]")):
        return [name]
    keys = (text_of(each) for key in callee.arguments for each in options_of(key))
    return [f"{name.removesuffix('[]')}.{key}" for key in keys]


@lru_cache(4096)
def _of_call(path: str) -> Change | None:
    """`delete_object`, `DeleteObjectCommand`, `chat_postMessage` and `issues.update`, but not `createElement`."""
    owner, _, method = path.rpartition(".")
    words = [word for word in words_of(method[:60]) if not word.isdigit()]
    if not owner or not words or path.endswith("=") or "__" in method or "%" in owner[1:] or _INFERENCE.match(path):
        return None
    if owner == "value":
        # Of an object whose kind is not known, only a verb with its object says anything.
        is_of_a_service = len(words) > 1 and words[0] not in ("remove", "drop", "create", "update", "stop", "cancel")
        if not is_of_a_service:
            return None
    elif _IN_MEMORY.match(path):
        return None
    else:
        is_of_a_service = "()" in owner or words[-1] == "command"
    if len(words) > 1 and words[-1] in ("command", "async", "sync"):
        words.pop()
    verb = next((word for word in words[:2] if word in _DESTROYS or word in _CHANGES), None)
    if "post" in words[:2] and "message" in words and "." in owner.partition("()")[2] + "." * ("_" in method):
        verb = "send"
    if not verb or words[0] in _READS:
        return None
    resource = words_of(owner.rpartition(".")[2])[-1:] if "." in owner.partition("()")[2] else []
    if verb in _NEEDS_AN_OBJECT:
        resource = [each for each in resource if each.endswith("s")]
    objects = [word for word in words if word != verb] or resource
    if not objects and (verb in _NEEDS_AN_OBJECT or not is_of_a_service):
        return None
    in_memory = _ONLY_IN_MEMORY.intersection(objects[-1:])
    if in_memory and not (is_of_a_service and owner != "value" and in_memory <= _OF_A_SERVICE):
        return None
    if not is_of_a_service and verb not in _DESTROYS:
        return None
    name = ".".join([*resource, method[:60]]) if len(words) == 1 else method[:60]
    return Change("destroys" if verb in _DESTROYS else "changes", name)


def _ends_another_process(invocation: Invocation) -> bool:
    """Signal 0 only asks whether it is there, and a handler may end a child of its own that takes too long."""
    target, signal, *_ = (*invocation.arguments, None, None)
    is_own = isinstance(target, External) and _IN_MEMORY.match(target.name)
    return not is_own and not (isinstance(signal, Const) and signal.value == 0)


def _of_documents(invocation: Invocation) -> Iterator[Change]:
    for given in (*invocation.arguments[:3], *invocation.keywords.values()):
        for text in _texts(given, 2):
            if found := _MUTATION.match(text):
                destroys = not _DESTROYS.isdisjoint(words_of(found[1]))
                yield Change("destroys" if destroys else "changes", f"mutation {found[1]}".strip())


def _texts(value: Value, depth: int) -> Iterator[str]:
    """The value, the document in a request's body, or what a `gql` tag was given."""
    for option in islice(options_of(value), _MAX_FORMS):
        inner: Sequence[Value] = ()
        if isinstance(option, Const | Data):
            yield text_of(option)
        elif isinstance(option, Record):
            inner = [each for name in ("query", "mutation", "document", "data") for each in fields_of(option, name)]
        elif isinstance(option, External | Items):
            inner = (option.items if isinstance(option, Items) else option.arguments)[:1]
        for each in inner if depth else ():
            yield from _texts(each, depth - 1)


def _command_lines(invocation: Invocation, known: Known) -> Iterator[list[str]]:
    sink = next(each for each in known.sinks if each.kind in _STARTS)
    given = invocation.select_all(sink.input)
    is_tagged = invocation.site.file.data.endswith(b"`", 0, invocation.site.end)
    lines = [sink.program]
    for value in template_words(invocation.arguments) if is_tagged else given:
        forms = [
            " ".join(map(text_of, each.items[:40])) if isinstance(each, Items) else text_of(each)
            for each in islice(options_of(value), _MAX_FORMS)
        ]
        lines = [f"{line} {form}" for line in lines for form in forms][:_MAX_FORMS]
    for line in lines:
        yield from (re.findall(r"[^\s\"']+", part) for part in _NEXT_COMMAND.split(line[:_MAX_LINE]))


def _of_command(words: list[str], commands: Mapping[str, Command]) -> Iterator[Change]:
    while words:
        program = program_name(words[0])
        command = commands.get(program)
        runs_the_rest = command and (command.wraps or command.runs == "shell" or command.dialect == "PowerShell")
        if not runs_the_rest and "=" not in words[0] and not words[0].startswith(("-", "/c")):
            break
        words = words[1:]
    if not words or (command and command.runs):
        return
    options = [word for word in words[1:] if word.startswith("-")]
    # What follows a value that is not known may be an operand, unless an option took that value.
    operands = [word for before, word in pairwise(words) if word[0] != "-" and (before[0] != "-" or word.isalpha())]
    said = [
        *words_of(program.partition(".")[0])[:1],
        *(word.partition("-")[0] for word in operands[:_VERB_WITHIN] if program not in ("grep", "rg", "echo", "man")),
        *(word[2:] for word in options if word in ("--delete", "--fix", "--write", "--prune")),
        *(word for before, word in pairwise(words) if before in ("-X", "--request", "--method")),
    ]
    for word in map(str.lower, said):
        if word in ("list", "ls", "get", "show", "describe", "log", "logs", "status", "view", "help", "diff", "search"):
            return
        verb = _PROGRAMS.get(word, word) if word == program else word
        if verb in _DESTROYS or verb in _DESTROYS_IN_COMMANDS or verb in _CHANGES or verb in _ALSO_IN_COMMANDS:
            name = program[:40] if word in program else f"{program[:40]} {word}".strip()
            is_trial = any(each.startswith("--dry-run") or each == "--help" for each in options)
            destroys = verb in _DESTROYS or verb in _DESTROYS_IN_COMMANDS
            yield from [] if is_trial else [Change("destroys" if destroys else "changes", name.replace(HOLE, ""))]
            return
