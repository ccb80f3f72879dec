"""Commands, and code that is run although it is not in the release to be read."""

import re
from collections.abc import Sequence
from itertools import islice, product

from vetmark._code.conduct.acts import Act, Step, act, trace
from vetmark._code.conduct.sources import Source, Sources, sources_in, texts_of, words_of
from vetmark._code.conduct.sweep import Sweep
from vetmark._code.solver.joins import text_of
from vetmark._code.solver.values import HOLE, Value
from vetmark._code.source_file import Site

_SHELL = re.compile(r"(?:\S*/)?(?:(?:ba|z)?sh|node|python[\d.]*|powershell|pwsh|cmd)(?:\.exe)?|\0")
_CODE_FLAGS = ("-c", "-e", "/c", "-Command")
_MODULE_NAME = re.compile(r"[\w@./:-]+")
_CHECKS_DOWNLOADS = re.compile(rb"(?i)sha-?(256|512)|checksum|signature")
_MAX_COMMANDS = 16


def _download(values: Sequence[Value]) -> Source | None:
    return next((each for each in sources_in(values) if each.kind == "response"), None)


def _starts_with_source(command: Value) -> bool:
    """A reply that is an operand of the server's own command is not code that it runs."""
    return text_of(command) == HOLE and all(not each.taint.before for each in sources_in([command]))


class Execution:
    def __init__(self, sweep: Sweep, sources: Sources) -> None:
        self._sweep, self._sources = sweep, sources
        self.commands: list[Act] = []
        self.foreign: list[Act] = []
        """Kinds: `downloaded`, `decoded` and `saved-download`."""
        self.imports: list[Act] = []
        """Kinds: `disguised` and `foreign`. Loading a plug-in or a file of its own by name is neither."""
        self._saved: dict[str | Value, tuple[Source, Site]] = {}

    def evaluated(self, code: Sequence[Value], site: Site) -> None:
        self._sweep.climb(code)
        if download := _download(code):
            self.foreign.append(
                Act("downloaded", download.name, trace(download.sites, "downloaded here", site, "run here"))
            )
        elif decoder := next(filter(None, map(self._sources.decoder_of, code)), None):
            self.foreign.append(Act("decoded", "", trace([decoder], "decoded here", site, "run here")))

    def started(self, given: Sequence[Value], site: Site) -> list[str]:
        """Gives the command lines that it may be."""
        words = words_of(given)
        choices = islice(product(*(texts_of([word]) for word in words)), _MAX_COMMANDS)
        lines = [re.sub("\0+", HOLE, " ".join(choice)) for choice in choices]
        self.commands += [act("command", line, site) for line in lines if line.strip(HOLE + " ")]
        texts = list(map(text_of, words))
        interprets = bool(words and _SHELL.fullmatch(texts[0]))
        scripts = [word for flag, word in zip(texts, words[1:], strict=False) if interprets and flag in _CODE_FLAGS]
        unfixed = [each for each in scripts or words[:1] if _starts_with_source(each)]
        self.evaluated([*unfixed, *(each for each in words if self._sources.decoder_of(each))], site)
        self._runs_saved(words[: 1 + interprets], site)
        return lines

    def saved(self, paths: Sequence[Value], content: Sequence[Value], site: Site) -> None:
        download = _download(content)
        self._sweep.charge(len(site.file.data) if download else 0)
        if download and not _CHECKS_DOWNLOADS.search(site.file.data):
            named = [text for text in texts_of(paths) if len(text.strip(HOLE + "/")) > 2]
            own = [each for each in paths if getattr(each, "taints", True)]
            self._saved |= dict.fromkeys([*named, *own], (download, site))

    def _runs_saved(self, words: Sequence[Value], site: Site) -> None:
        pieces = [text.split()[:2] for text in texts_of(words) if text.split()]
        named = [each for first, *rest in pieces for each in (first, *(rest if _SHELL.fullmatch(first) else ()))]
        for download, write in filter(None, map(self._saved.get, [*words, *named])):
            steps = [*trace(download.sites, "downloaded here", write, "saved here"), Step(site, "run here")]
            self.foreign.append(Act("saved-download", download.name, steps))

    def imported(self, name: Value, site: Site) -> None:
        text, code = text_of(name), site.file.data[site.start : min(site.end, site.start + 4000)]
        split = re.search(rb"""\w["']\s*[+,]\s*["']\w""", code) and _MODULE_NAME.fullmatch(text)
        if split or self._sources.decoder_of(name) or re.search(rb"reverse\(\)|\[::-1\]", code):
            self.imports.append(act("disguised", text, site))
        elif text.startswith(("http:", "https:")):
            self.imports.append(act("foreign", text, site))
        elif download := _download([name]):
            steps = trace(download.sites, "downloaded here", site, "loaded here")
            self.imports.append(Act("foreign", f"a reply from {download.name or 'the network'}", steps))
        self._runs_saved([name], site)
        self._sweep.climb([name] if text == HOLE else [])
