"""Code that is run although it is not in the release to be read."""

import re
from collections.abc import Iterator, Sequence

from vetmark._code import ir
from vetmark._code.conduct.sending import hosts_of
from vetmark._code.source_file import SourceFile
from vetmark._code.survey.acts import Act, Step, act, readable, trace
from vetmark._code.survey.frames import last_name
from vetmark._code.survey.index import BUNDLE_BYTES
from vetmark._code.survey.slices import Slicer, Source
from vetmark._code.survey.things import HOLE, Known, Ref, text_of

_SHELL = re.compile(r"(?:\S*/)?(?:(?:ba|z)?sh|node|python[\d.]*|powershell|pwsh|cmd)(?:\.exe)?|\0")
_CODE_FLAGS = ("-c", "-e", "/c", "-Command")
_COMPUTED_IMPORT = (
    r"\b(require|import|__import__|import_module|run_path)\(([^\"'`)]|[^)\n]*[+(])|import\(.(https?|data):"
)
_MODULE_NAME = re.compile(r"[\w@./:-]+")


def foreign_code(slicer: Slicer) -> Iterator[Act]:
    """Kinds: `downloaded`, `decoded` and `saved-download`."""
    resolver, files = slicer.resolver, slicer.resolver.index.files
    for call in resolver.calls_to("evaluate", files):
        yield from _run(slicer, call, [call.to(each) for each in (*call.call.arguments[:1], *call.call.arguments[-1:])])
    for call in resolver.calls_to("process", files):
        yield from _run(slicer, call, _code_of(slicer, call))
    yield from _saved_and_run(slicer, resolver.index.server_files)


def _code_of(slicer: Slicer, call: Ref) -> list[Ref]:
    """The part of a process call that says what runs, if the code does not fix it."""
    resolver = slicer.resolver
    given = [call.to(each) for each in call.call.arguments[:2] if not isinstance(each, ir.RecordOf | ir.Function)]
    words = [word for each in given for word in resolver.items(each)]
    texts = [resolver.things(word)[0] for word in words]
    for position, text in enumerate(map(text_of, texts[:-1])):
        if text in _CODE_FLAGS and _SHELL.fullmatch(text_of(texts[0])) and text_of(texts[position + 1]) == HOLE:
            return [words[position + 1]]
    hidden = [word for word, text in zip(words, texts, strict=True) if isinstance(text, Known) and text.decoded]
    return hidden or (words[:1] if words and text_of(texts[0]) == HOLE else [])


def _run(slicer: Slicer, call: Ref, code: Sequence[Ref]) -> Iterator[Act]:
    sources = slicer.sources(code)
    for source in sources:
        if source.kind == "response":
            yield Act("downloaded", _origin(slicer, source), trace(source, "downloaded here", call, "run here"))
            return
        if source.kind == "decoded" and _decodes_own_data(slicer, source):
            yield Act("decoded", source.name, trace(source, "decoded here", call, "run here"))
            return


def _decodes_own_data(slicer: Slicer, source: Source) -> bool:
    """What a caller or the user supplied is for the data-flow rules to judge."""
    given = [source.ref.to(each) for each in source.ref.call.arguments[:1]]
    if any(each.kind == "file" and each.name.startswith("%root") for each in slicer.sources(given)):
        return True
    for ref in given:
        literal = any(len(text) >= 8 and HOLE not in text for text in slicer.resolver.texts([ref]))
        if literal or len(slicer.resolver.items(ref)) >= 8 or re.search(rb"""["'][^"'\s]{16}""", ref.code):
            return True
    return len(source.ref.call.arguments) >= 8


def _origin(slicer: Slicer, source: Source) -> str:
    return next(iter(hosts_of(slicer.resolver, source.ref)), "")


def _saved_and_run(slicer: Slicer, files: Sequence[SourceFile]) -> Iterator[Act]:
    resolver = slicer.resolver
    for file in (each for each in files if len(each.data) < BUNDLE_BYTES):
        runs = [*resolver.calls_to("process", [file]), *resolver.calls_to("import", [file])]
        if not runs or not any(resolver.calls_to("request", [file])):
            continue
        for write in resolver.calls_to("write", [file]):
            fetches = "request" in resolver.roles(write)
            content = [write] if fetches else [write.to(each) for each in write.call.arguments]
            download = next((each for each in slicer.sources(content) if each.kind == "response"), None)
            saved = resolver.argument(write, ["1", "filename"]) if fetches else slicer.path_of(write)
            run = next((each for each in runs if download and _starts(slicer, each, saved)), None)
            if download and run and not re.search(rb"(?i)sha-?(256|512)|checksum|signature", file.data):
                steps = [*trace(download, "downloaded here", write, "saved here"), Step(run.site, "run here")]
                yield Act("saved-download", _origin(slicer, download), steps)


def _starts(slicer: Slicer, run: Ref, saved: Sequence[Ref]) -> bool:
    paths = [path for path in slicer.resolver.texts(saved) if len(path.strip(HOLE + "/")) > 2]
    for words in (command.split() for command in slicer.command(run)):
        if words and (words[0] in paths or (_SHELL.fullmatch(words[0]) and set(words[1:2]) & set(paths))):
            return True
    names = {each.node.name for each in saved if isinstance(each.node, ir.Name)}
    return any(last_name(each) in names for each in run.call.arguments[:1])


def commands(slicer: Slicer) -> Iterator[Act]:
    for call in slicer.resolver.calls_to("process", slicer.resolver.index.files):
        yield from (act("command", command, call) for command in slicer.command(call) if command.strip(HOLE + " "))


def computed_imports(slicer: Slicer) -> Iterator[Act]:
    """Kinds: `disguised` and `foreign`. Loading a plug-in or a file of its own by name is neither."""
    resolver = slicer.resolver
    for frame in resolver.index.frames_matching(_COMPUTED_IMPORT, resolver.index.files):
        for node in frame.all(ir.Import):
            if node.specifier.startswith(("http:", "https:", "data:")):
                yield act("foreign", node.specifier[:80], Ref(node, frame))
        for word in ("require", "import", "__import__", "import_module", "run_path"):
            for call in (Ref(each, frame) for each in resolver.calls_named(frame, word) if each.arguments):
                if "import" in resolver.roles(call):
                    yield from _computed(slicer, call, call.to(call.call.arguments[0]))


def _computed(slicer: Slicer, call: Ref, name: Ref) -> Iterator[Act]:
    thing = slicer.resolver.things(name)[0]
    text = text_of(thing)
    split = bool(re.search(rb"""\w["']\s*[+,]\s*["']\w""", name.code)) and bool(_MODULE_NAME.fullmatch(text))
    if split or (isinstance(thing, Known) and thing.decoded) or re.search(rb"reverse\(\)|\[::-1\]", name.code):
        yield act("disguised", text, call)
    elif text.startswith(("http:", "https:")):
        yield act("foreign", text, call)
    elif source := next((each for each in slicer.sources([name]) if each.kind == "response"), None):
        origin = readable(_origin(slicer, source)) or "the network"
        yield Act("foreign", f"a reply from {origin}", trace(source, "downloaded here", call, "loaded here"))
