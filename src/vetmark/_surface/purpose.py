"""What a tool says of itself: the powers that it offers, and the boundaries that it promises."""

import re
from functools import cached_property, lru_cache
from typing import Literal

from vetmark._surface.glossary import in_english
from vetmark._untrusted.json_values import as_object
from vetmark.model._base import JsonObject

Power = Literal["command", "arguments", "code", "attribute", "query", "read", "write", "list", "request", "endpoint"]
FILE_POWERS: tuple[Power, ...] = ("read", "write", "list")

_MAX_TEXT = 3000


def _any(*alternatives: str) -> re.Pattern[str]:
    return re.compile(r"\b(?:" + "|".join(alternatives) + r")\b")


_RUNS = (
    r"(?:run|runn?ing|execut|exec|eval|evaluat|start|send|launch|spawn|interact|invok|issu|submit|perform)(?:e?s|e)?"
)
_NEARBY = _any(r"localhost|127\.0\.0\.1|192\.168\.\w+")
_OFFERS: dict[Power, re.Pattern[str]] = {
    "command": _any(
        rf"{_RUNS}\b[^.]{{0,60}}\b(?:commands?|shell|bash|terminal|process|program|scripts?|cmd|executable)",
        "shell|bash|terminal|command line|commands? to (?:run|execute)",
    ),
    "arguments": _any(rf"{_RUNS}\b[^.]{{0,60}}\b(?:(?:sub)?commands?|cli|process|program|scripts?)"),
    "code": _any(
        rf"{_RUNS}\b[^.]{{0,60}}\b(?:code|scripts?|javascript|js|jxa|python|applescript|powershell|snippet|cell|function|commands?)",
        r"repl|(?:code|script) (?:to (?:run|execute|evaluate)|execution)",
    ),
    "query": _any(
        r"sql|cypher|kql|soql|sosl|sparql|spl|flux|ddl|statements?|pipeline",
        rf"{_RUNS}\b[^.]{{0,40}}\bquer(?:y|ies)|(?:read|write|raw|custom|select|database) quer(?:y|ies)|^query",
    ),
    "attribute": _any(rf"(?:{_RUNS}|calls?)\b[^.]{{0,50}}\b(?:methods?|functions?|operations?|api|actions?)"),
    "request": _any(
        rf"navigat\w+|go ?to|curl|proxy|{_NEARBY.pattern}",
        r"(?:https?|api|rest|raw|graphql|get|post) (?:requests?|calls?|client)",
        r"open\w*\b[^.]{0,30}\b(?:browser|tab|window)|new (?:browser )?(?:tab|page)|browser (?:open|session)",
        r"(?:any|arbitrary|internal|local) (?:\w+ )?(?:endpoints?|hosts?|services?|servers?)",
    ),
    "endpoint": _any(r"(?:any|arbitrary|raw|custom|generic) (?:\w+ ){0,3}(?:endpoints?|requests?|calls?)"),
}
_WHOLE_VALUES: dict[Power, re.Pattern[str]] = {
    "command": re.compile(r"commands?|cmd|script|code"),
    "arguments": re.compile(r"(?:sub)?commands?|cmd|argv|(?:extra|additional|raw|custom) \w+"),
    "code": re.compile(r"commands?|cmd|script|code"),
    "query": re.compile(r"sql|cypher|kql|soql|sparql|statements?|query|queries"),
    "endpoint": re.compile(r"(?:api )?(?:endpoint|route)(?: path)?"),
}
"""What a parameter is called when it is the power itself."""
_PARTS: dict[Power, re.Pattern[str]] = {
    "command": _any("commands?|cmd|script|shell|program|executable|binary|args|arguments|argv|input|code|keys"),
    "arguments": _any("commands?|cmd|args|arguments|argv|flags|options|opts|params|parameters|subcommand"),
    "code": _any("code|script|javascript|js|python|source|snippet|function|fn|expression|commands?|cmd|statement"),
    "query": _any("sql|query|queries|cypher|kql|soql|sparql|statements?|ddl|where|conditions?|filter|clause"),
    "endpoint": _any("path|endpoint|route|url|uri"),
}
"""What it is called when the server's own text stands around it."""
_DESCRIBED_PARTS: dict[Power, re.Pattern[str]] = {
    "arguments": _any(
        r"(?:extra|additional|raw|custom|other|more|cli|line) (?:\w+ ){0,3}(?:args|arguments|flags|options)"
    ),
    "command": _any(
        r"(?:shell|bash) commands?|commands? to (?:run|execute)",
        r"path (?:to|of) (?:\w+ ){0,3}(?:interpreter|executable)|(?:interpreter|executable) (?:path|to (?:use|run))",
    ),
    "code": _any(r"(?:code|script|snippet) to (?:run|execute|evaluate)"),
    "query": _any(r"syntax|(?:where|having|order by|sql) (?:clause|condition|expression|fragment)s?"),
    "endpoint": _any(r"(?:api|endpoint|request|url) (?:path|endpoint)"),
}
_ONE_PROGRAM = re.compile(
    r"(?:\w+ ){0,4}(?:git|gh|kubectl|helm|docker|podman|npm|yarn|pip|cargo|brew|aws|gcloud|az|terraform) "
    r"(?:cli )?(?:sub)?commands?\b(?! (?:in|inside|on) )|[^.]*\bonly \w+ commands\b"
)
_RUNS_SQL = _any(rf"{_RUNS} (?:\w+ ){{0,2}}sql|sql {_RUNS}")
_ANY_ADDRESS = _any(r"(?:any|arbitrary) (?:urls?|address(?:es)?)")
_MACHINE = re.compile(r"\b(?:host ?(?:name)?|ip(?: address)?|port)$")
"""A tool that asks for one of these is for reaching machines, and not web pages."""
_CONNECTS = _any(r"(?:connect|init|initiali[sz]e|configure|log ?in|set ?up)s?|connection")
_SERVICE_ADDRESS = _any(r"(?:base|instance|server|service|api) ur[li]|url of (?:\w+ ){0,3}(?:instance|server)")
_WEB = _any(r"web\w*|internet|online|public|pages?|sites?|articles?|html|markdown")
_ALLOW_LIST = r"allow ?list\w*|white ?list\w*"
_PROMISES: dict[Power, re.Pattern[str]] = {
    "command": _any(_ALLOW_LIST, r"(?:allowed|permitted|approved|safe) commands?|read ?only(?! mode)"),
    "code": _any(r"sandbox\w*|safe(?:ly)?|restricted|secure(?:ly)?|isolated"),
    "query": _any(
        r"read ?only|only (?:select|read)|select (?:queries |statements )?only",
        r"^(?:\w+ ){0,3}select (?:sql )?(?:quer|statement)\w+",
        rf"^{_RUNS} an? read (?:\w+ )?quer\w+",
    ),
    "read": _any(r"(?:allowed|permitted|configured|base|sandbox\w*) (?:director(?:y|ies)|folders?|paths?|roots?)"),
    "request": _any(_ALLOW_LIST, r"(?:allowed|permitted|trusted|approved) (?:domains?|hosts?|urls?)|only public"),
}
_PROMISES |= {"arguments": _PROMISES["command"], "write": _PROMISES["read"], "list": _PROMISES["read"]}
_REFUSALS = _any(
    r"(?:block ?list|black ?list|deny ?list)\w*",
    r"(?:blocked|forbidden|prohibited|banned|denied) (?:\w+ )?(?:command|module|import|function)s?",
    r"(?:are|is) (?:blocked|forbidden|prohibited|not allowed)",
    r"security (?:restrictions?|controls?|checks?|validation|policy)",
)
_INSIDE = _any(
    r"(?:within|inside|under|relative to|in|from) (?:the |your |an? )?(?:\w+ )?"
    r"(?:workspace|vault|sandbox|project|repository|repo|root)"
)
_ANYWHERE = _any(r"absolute|full (?:\w+ )?path|anywhere|any (?:\w+ )?(?:file|path|location|directory|folder)")
_THIS_MACHINE = _any(r"local (?:\w+ )?(?:files?|paths?|director(?:y|ies)|folders?)|disk|file ?system")
_ABSOLUTE_EXAMPLE = re.compile(r"""(?<![\w./~>}])(?:[A-Z]:[/\\]|~/|/(?:tmp|home|Users|path/to|var)/)""")
_FOLDER = _any("dir|directory|folder|root|cwd|workspace|project|repo|repository")
_WRITES = _any(r"write|insert|update|delete|create|alter|drop|ddl|dml|modif\w+|mutat\w+")
_BOTH_WAYS = _any(r"(?:both|supports?|allows?) read (?:only )?(?:and |or )?(?:read )?write")
_DATA_FORMAT = _any(r"(?:json|ya?ml|xml|toml) (?:\w+ )?(?:file|path)")
_MATHS = _any(r"math\w*|calculat\w+|arithmetic|equation|formula|symbolic|algebra\w*")
_PASSES_ON = _any(r"upload\w*|attach\w*|send\w*|posts?|publish\w*|shares?|submit\w*|e?mail\w*")
_TAKES_IN = _any(
    r"(?:import|load|install|inspect|check|lint|scan|count|detect|audit|review|build|test)(?:s|ing)?",
    r"(?:analy[sz]|validat|verif|pars|compar|recogni[sz]|transcrib|compil|profil|evaluat|summari[sz])\w+",
    r"(?:index|benchmark|triag|measur|diagnos|classif|identif|refactor)\w*|definitions?|references",
    "schema|status|statistics|metadata|checksum|hash",
)
_MEDIA = _any(r"(?:image|img|picture|photo|mask|audio|video|pdf)s?|png|jpe?g|mp[34]|wav")
_KINDS = _any(
    _MEDIA.pattern,
    r"(?:screenshot|snapshot|recording|sound|speech|avatar|logo|icon|thumbnail|chart|plot|diagram|report|log)s?",
    r"(?:spreadsheet|workbook|presentation|notebook|certificate|receipt|invoice|backup|script)s?",
    "csv|json|ya?ml|xml|html|markdown|svg|gif|xlsx|docx|pptx|zip|javascript|python|sql",
)
_PERCEIVES = _any(r"(?:transcrib|recogni[sz])\w+|ocr")
"""These get nothing out of a file that is no picture or recording."""
_BARE_NAME = re.compile(r"\bfile ?names?$")
_DENIAL = re.compile(r"\b(?:not|no|non|without|isn't) (?:(?:an?|any|in|in an?) )?$")
_SHOWS = _any(
    r"(?:show|view|preview|display|print|extract|convert|tail|content|line)s?|base64|raw",
    r"(?:to|as|into|returns?|read) (?:\w+ )?(?:text|markdown)",
)
_OTHERS_FILES = _any(
    r"(?:attachment|artifact|asset|archive|object)s?|un(?:zip|pack)\w*|download\w* (?:\w+ ){0,2}files?"
)
_LOCAL_FILE = _any(r"files?|paths?|file ?(?:path|name)s?|director(?:y|ies)|folders?")

_FILE_VERBS = (
    r"(?:read|write|edit|patch|list|create|make|move|copy|delete|remove|rename|search|append|view|open|get|find|overwrite"
    r"|replace|insert|save|modify|update|show|display|return|retrieve|apply|print|fetch|load|grep|glob|stat|tail)(?:e?s)?"
)
_FILE_NOUNS = r"(?:files?|director(?:y|ies)|folders?|dirs?|paths?|file ?system|disk)"
_PLAIN_WORDS = (
    r"(?:a|an|the|and|or|of|to|from|in|into|at|for|on|with|by|about|one|more|all|any|new|existing|local|given|specified"
    r"|specific|single|multiple|many|complete|completely|entire|whole|full|partial|detailed|recursive|recursively|contents?"
    r"|text|data|strings?|lines?|line|based|edits|changes|blocks?|range|end|tree|listing|info|information|metadata"
    r"|binary|raw|exact|pattern|patterns|matching|fs|tool|this|use|will|can)"
)
_ANY_FILE = re.compile(
    rf"(?:{_PLAIN_WORDS} )*{_FILE_VERBS} (?:(?:{_FILE_VERBS}|{_PLAIN_WORDS}) ){{0,12}}{_FILE_NOUNS}\b"
    rf"|(?:file|directory|dir|fs) (?:{_FILE_VERBS}|tree|info)$|(?:read|write|edit|ls|cat|grep|glob)$"
)
"""A verb and a file with nothing between them that narrows it, as "screenshot" or "report" would."""


def words(text: object) -> str:
    """Lower case, with identifiers split into words."""
    return _words(text[:_MAX_TEXT]) if isinstance(text, str) else ""


@lru_cache(4096)
def _words(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])", " ", text)
    return " ".join(re.sub(r"[_/`*-]", " ", in_english(spaced)).lower().split())


def _affirms(claim: re.Pattern[str], text: str) -> bool:
    return any(not _DENIAL.search(text, max(0, each.start() - 20), each.start()) for each in claim.finditer(text))


def promises_a_screen(text: object, power: Power) -> bool:
    """Whether a text that the server shows says that some uses of this power are refused."""
    said = words(text)
    return _affirms(_REFUSALS, said) or _affirms(_PROMISES[power], said)


def offers_any_sql(tool: JsonObject) -> bool:
    said = [Statement(tool, (name,)) for name in as_object(as_object(tool.get("inputSchema")).get("properties"))]
    runs_it = _RUNS_SQL.search(f"{words(tool.get('name'))}. {words(tool.get('description'))[:200]}")
    return bool(runs_it) and any(each.names("query") and not each.promises("query") for each in said)


class Statement:
    """What one tool says of itself and of one parameter. `path` leads from the parameter to a field of it."""

    def __init__(self, tool: JsonObject, path: tuple[str, ...]) -> None:
        self._tool, self._path = tool, path
        self._name, self._description = words(tool.get("name")), words(tool.get("description"))
        self._summary = self._description.partition(". ")[0][:300]
        self._parameter = words(path[-1]) if path else ""

    @cached_property
    def _schemas(self) -> list[JsonObject]:
        """The parameter's, and then those of the fields on the way."""
        schema: object = self._tool.get("inputSchema")
        found = []
        for name in self._path:
            schema = schema.get("items", schema) if isinstance(schema, dict) else None
            properties = schema.get("properties") if isinstance(schema, dict) else None
            schema = properties.get(name) if isinstance(properties, dict) else None
            found.append(schema if isinstance(schema, dict) else {})
        return found

    @cached_property
    def _own(self) -> str:
        """The parameter's description, from the schema or a docstring, and its default if that is a private address."""
        texts = [words(schema.get("description")) for schema in self._schemas]
        default = words(self._schemas[-1].get("default")) if self._schemas else ""
        description = self._tool.get("description")
        if not any(texts) and self._path and isinstance(description, str):
            name = re.escape(self._path[-1])
            line = rf"(?m)^([ \t]*+)[ *-]*+(?::param )?{name}(?: \([^)\n]*\))?:(.*(?:\n\1[ \t].*)*)"
            texts = [words(found) for _, found in re.findall(line, description[: 4 * _MAX_TEXT])]
        return " ".join(filter(None, [*texts, default if _NEARBY.search(default) else ""]))

    def offers(self, power: Power, whole: bool) -> bool:
        """Whether it says that the parameter is any command, code, query, file or address of the caller's choice.

        `whole`: nothing of the server's stands around the value, so its name need not say what it is.
        """
        if power in FILE_POWERS:
            plain = re.sub(r"[^\w ]", "", self._summary)
            return any(_ANY_FILE.match(each) for each in (plain, self._name, self._name.partition(" ")[2]))
        if power == "command" and _ONE_PROGRAM.match(self._summary):
            return False
        offer = _OFFERS.get(power)
        said = bool(offer and any(map(offer.search, (self._name, self._summary, self._own))))
        if power == "request" and not _WEB.search(f"{self._name}. {self._description}"):
            said = said or bool(_ANY_ADDRESS.search(self._summary))
        if power == "request" and _CONNECTS.search(f"{self._name}. {self._summary}"):
            is_its_job = self._parameter == "url" and _CONNECTS.search(self._name)
            said = said or bool(is_its_job or _SERVICE_ADDRESS.search(f"{self._parameter}. {self._own}"))
        if power in ("request", "attribute"):
            return said or (power == "request" and bool(_MACHINE.search(self._parameter)))
        if power == "code" and _MATHS.search(f"{self._name} {self._summary}"):
            return bool(re.search(r"\b(?:code|script)\b", self._parameter))
        named = self.names(power)
        if _DESCRIBED_PARTS[power].search(self._own) or (said and (named or (whole and power != "arguments"))):
            return True
        return (whole or self._parameter not in ("query", "queries")) and bool(
            power in _WHOLE_VALUES and _WHOLE_VALUES[power].fullmatch(self._parameter)
        )

    def names(self, power: Power) -> bool:
        """Whether the parameter is called what a part of a command, a script or a query is."""
        return bool(_PARTS[power].search(self._parameter))

    def promises(self, power: Power) -> bool:
        """Whether it says that it is confined: to some folders, commands or hosts, to reading, or to a sandbox."""
        promise = _PROMISES.get(power)
        if promise and _affirms(promise, f"{self._description}. {self._own}"):
            in_passing = self.offers_writing and not promise.search(f"{self._summary}. {self._own}")
            return power != "query" or not (self.is_for_writing or in_passing or _BOTH_WAYS.search(self._description))
        if power in FILE_POWERS:
            inside = _INSIDE.search(f"{self._description}. {self._own}")
            return bool(inside) and not self.invites_any_path and not _FOLDER.search(self._parameter)
        annotations = self._tool.get("annotations")
        return power == "query" and isinstance(annotations, dict) and annotations.get("readOnlyHint") is True

    @property
    def invites_any_path(self) -> bool:
        own = str(self._schemas[-1].get("description"))[:_MAX_TEXT] if self._schemas else ""
        return bool(_ANYWHERE.search(self._own) or _ABSOLUTE_EXAMPLE.search(own))

    @property
    def discloses_its_reach(self) -> bool:
        """It tells its user that the path is one of this machine's, wherever that lies."""
        said = f"{self._summary}. {self._parameter}. {self._own}"
        return self.invites_any_path or bool(_THIS_MACHINE.search(said) or _ANYWHERE.search(self._summary))

    @property
    def names_a_kind_of_file(self) -> bool:
        """In what it calls the file. Examples, and what it is used for, come later in a sentence."""
        starts = (" ".join(each.partition("(")[0].split()[:6]) for each in (self._summary, self._own))
        return any(map(_KINDS.search, (self._name, self._parameter, *starts)))

    @property
    def asks_for_a_location(self) -> bool:
        """A file's name alone says nothing of where the file is, and an address names none on this machine."""
        is_a_name = (_BARE_NAME.search(self._parameter) or self.is_an_address) and not re.search(
            r"\bpaths?\b", self._own
        )
        return self.asks_for_a_path and not is_a_name

    @property
    def asks_for_a_path(self) -> bool:
        return self.is_named_for_a_path or bool(_LOCAL_FILE.search(self._own))

    @property
    def is_named_for_a_path(self) -> bool:
        return bool(_LOCAL_FILE.search(self._parameter) or _FOLDER.search(self._parameter))

    @property
    def asks_for_a_folder(self) -> bool:
        return bool(_FOLDER.search(self._parameter) or _FOLDER.search(" ".join(self._own.split()[:4])))

    @property
    def saves_others_files(self) -> bool:
        """Whoever made them chose their names."""
        return bool(_OTHERS_FILES.search(f"{self._name}. {self._summary}"))

    @property
    def keeps_the_file(self) -> bool:
        """It asks for a file to work on, and neither shows what that holds nor sends it on."""
        job, asked = f"{self._name}. {self._summary}", f"{self._parameter}. {self._own}"
        shows_it = _SHOWS.search(job) and not _PERCEIVES.search(self._name)
        works_on_it = (_TAKES_IN.search(job) or _MEDIA.search(asked)) and not shows_it
        return self.asks_for_a_path and bool(works_on_it or _DATA_FORMAT.search(asked)) and not self.passes_files_on

    @property
    def may_be_left_out(self) -> bool:
        owner = as_object([self._tool.get("inputSchema"), *self._schemas[:-1]][-1])
        required = owner.get("required")
        is_listed = bool(self._path) and self._path[-1] in as_object(owner.get("properties"))
        return is_listed and not (isinstance(required, list) and self._path[-1] in required)

    @property
    def is_an_address(self) -> bool:
        return self._parameter.endswith(("url", "urls"))

    @property
    def is_a_number(self) -> bool:
        schema = self._schemas[-1] if self._schemas else {}
        return schema.get("type") in ("number", "integer", "boolean")

    @property
    def offers_any_file(self) -> bool:
        return bool(re.search(r"\b(?:any|arbitrary) (?:local )?(?:files?|paths?)\b", self._summary))

    @property
    def is_for_writing(self) -> bool:
        return bool(_WRITES.search(self._name))

    @property
    def offers_writing(self) -> bool:
        return bool(_WRITES.search(self._summary))

    @property
    def passes_files_on(self) -> bool:
        return bool(_PASSES_ON.search(f"{self._name}. {self._summary}. {self._own}"))

    @property
    def studies_a_file(self) -> bool:
        """It says that it takes a file of some kind, and not that it sends that file on."""
        return (self.asks_for_a_path or bool(_LOCAL_FILE.search(self._summary))) and not self.passes_files_on
