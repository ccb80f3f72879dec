"""Where the pieces of a URL or a quotation end, when a password in it was typed with reserved characters."""

import re
from collections.abc import Iterator

from vetmark._targets.harmless import HOST, is_host
from vetmark._untrusted.plain_words import is_a_word
from vetmark._untrusted.secret_names import is_secret_name

SCHEME = r"(?<![\w+.-])(?:jdbc:)?[A-Za-z][\w+.-]{0,30}+://"
_AFTER_A_QUOTE = r"(?:[\s;,&:=)\]}]|$)"
QUOTED = {
    **{
        mark: re.compile(rf"{mark}((?:[^{mark}\\]|\\.|{mark}{mark}|{mark}(?!{_AFTER_A_QUOTE}))*+){mark}", re.DOTALL)
        for mark in "\"'"
    },
    "{": re.compile(r"\{((?:[^}]|\}\}|\}(?![\s;]|$))*+)\}"),
}
URL_IN_TEXT = re.compile(
    r"""[^\s/]*//(?:[^\s/:@]*:(?!\d+[;/])\S{1,300}@(?=[\w\[$]))?"""
    r"""(?:[$=]\{(?:[^}]|\}\}|\}(?![\s;/:?&"']|$)){0,300}\}|[^\s"'`<>|])*"""
)
URL_WITH_GAPS = re.compile(rf"(?:[^\s/]*//[^\s/:]*:[^/]{{1,300}}@\S*|{URL_IN_TEXT.pattern})")
_PROPERTIES = re.compile(r"[\w.\\-]+(?::\d+)?;[A-Za-z]{3,}=")
_ADDRESS = re.compile(rf"(?:{HOST})(?![\w@.-])|[\w.%-]+(?::\d+)?(?=[/?#;,]|$)|\$\{{|(?=/)")
_AUTHORITY = re.compile(r"[^/?#]*")
_PORT = re.compile(r"(?:\d+|\$\{[^}]*\})?(?:[/?#;,]|$)")
_QUERY_VALUE = re.compile(r"[?&;][A-Za-z_]{2,}=[\w.+%-]*$")
_PAIR_IN_A_URL = re.compile(r"[?&#;](?:([\w.%\[\]-]{1,80})=)?")


def match_end(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def is_a_keyword(text: str) -> bool:
    """Whether a password ends before this, or merely has a `;` or an `&` in it."""
    word = text.strip("; =")
    return not word or is_a_word(word) or word.lower() in ("uid", "dsn", "ssl", "db", "id", "app")


def pairs_in_url(text: str, start: int) -> Iterator[re.Match[str]]:
    """The query, the fragment and JDBC's `;name=value`. Within a secret, a `#` or an `&` starts no new one."""
    in_secret, skip_to = False, start
    for pair in _PAIR_IN_A_URL.finditer(text, start):
        is_last = pair.end() == len(text) and not pair[1] and pair[0] == ";"
        if pair.start() < skip_to or (in_secret and not is_last and not (pair[1] and is_a_keyword(pair[1]))):
            continue
        in_secret = is_secret_name(pair[1] or "") or (pair[1] or "").lower() == "pwd"
        if (mark := text[pair.end() : pair.end() + 1]) in QUOTED:
            skip_to = match_end(QUOTED[mark], text, pair.end()) if in_secret else skip_to
        yield pair


def login_end(text: str, start: int) -> int | None:
    """The `@` that ends `user:password`, where the password may hold `@`, `/`, `?` and `#` as they were typed."""
    if _PROPERTIES.match(text, start):
        return None
    authority = match_end(_AUTHORITY, text, start)
    usual = text.rfind("@", start, authority)
    user = re.compile(r"(?:\$\{[^}]*\}|[^/:?#\[])*:").match(text, start)
    if user and not (usual < 0 and _has_a_port(text, user.end())):
        for at in reversed([found.start() for found in re.compile("@").finditer(text, user.end(), start + 2000)]):
            in_a_query = _QUERY_VALUE.search(text, max(start, at - 200), at)
            is_the_first = text.find("@", start) == at
            if at > usual and (is_the_first or not in_a_query) and (host := _ADDRESS.match(text, at + 1)):
                after_usual = _ADDRESS.match(text, usual + 1) if usual >= 0 else None
                if is_host(host[0]) or not (after_usual and is_host(after_usual[0])):
                    return at
    return usual if usual >= 0 else None


def has_loose_password(url: str) -> bool:
    """Whether a client would take a piece of its password for the host."""
    start = url.find("://") + 3
    end = match_end(_AUTHORITY, url, start)
    return start > 2 and (login_end(url, start) or 0) > end and not is_host(url[start:end].rpartition("@")[2].lower())


def _has_a_port(text: str, start: int) -> bool:
    """`host:8443/@scope` against `user:8443/xQ7@host`."""
    port = _PORT.match(text, start)
    between, _, after = text[port.end() if port else start :].rpartition("@")
    if not port or not (host := _ADDRESS.match(after)):
        return bool(port)
    is_named_host = is_host(text[text.index("://") + 3 : start - 1])
    return is_named_host or (not is_host(host[0]) and between.endswith("/")) or bool(_QUERY_VALUE.search(f"?{between}"))
