"""Changes an input where it stays well-formed, so that most changes get past the first check of syntax."""

import copy
import json
import re
from functools import cache

from vetmark._code.frontends import FRONT_ENDS
from vetmark._code.source_file import SourceFile

ODD_TEXTS = (
    *("", " ", "\n", "\r", "\0", "\x1b[2J", "\ud800", "\u202e", "\u2028", "é", "İ", "ß", "²", "٣", "😀"),
    *("-", "--", "=", ":", "@", "#", "%", "%zz", "*", "\\", "/", "//", ".", "..", "../", "~", "'", '"', "`", ";", ","),
    *(
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        "${",
        "$(",
        "0",
        "-1",
        "1e999",
        "9" * 30,
        "1." + "9" * 4400,
        "9" * 4400,
        "a" * 300,
        "0000-00-00",
    ),
)
ODD_VALUES = (None, True, False, 0, 1, -1, 2, 0.5, 2**63, -(2**70), 1e308, float("nan"), [], {}, [[]], [{}], [None])
ODD_BYTES = (b"\0", b"\xff", b"\xc3", b"\r", b"\n", b"\r\n", b"\xef\xbb\xbf", b"\xc0\x0c", b"\xff\xff\xff\x7f", b"\x80")

_TOKEN = re.compile(rb'"(?:[^"\\\n]|\\.)*"|[\w.-]+|[^\w\s]')
_WORD = re.compile(r"[^\s\"',{}\[\]]{1,60}")


def mutate(name, content, parser, random):
    """`random` is a `random.Random`: the fuzzer's, or one that hypothesis can shrink."""
    donor = random.choice(parser.seeds).content
    words = random.choice((_words_of(parser), parser.words or ODD_TEXTS, ODD_TEXTS))
    kind = random.randrange(10)
    if kind == 9 or not content.strip():
        return _change_bytes(content, random)
    if kind == 8:
        return _change_lines(content, donor, random)
    if kind < 7 and (
        changed := _change_json(content, donor, words, random) or _change_code(name, content, donor, random)
    ):
        return changed
    return _change_token(content, donor, words, random)


@cache
def _words_of(parser):
    return sorted({word for seed in parser.seeds for word in _WORD.findall(seed.content.decode(errors="ignore"))})


def _change_bytes(content, random):
    at = random.randint(0, len(content))
    if random.randrange(8) == 7:
        return content[:at]
    return content[:at] + random.choice((*ODD_BYTES, random.randbytes(1), b"")) + content[at + random.randrange(3) :]


def _change_lines(content, donor, random):
    lines, others = content.splitlines(keepends=True), random.choice((donor, content)).splitlines(keepends=True)
    at, start = random.randrange(len(lines)), random.randrange(len(others))
    lines[at : at + random.randrange(2)] = others[start : start + random.randrange(4)]
    return b"".join(lines)


def _change_token(content, donor, words, random):
    """A string for a string, a word for a word and a sign for a sign, in any syntax."""
    if not (tokens := list(_TOKEN.finditer(content))):
        return content + donor
    strings = [each for each in tokens if each[0].startswith(b'"')]
    token = random.choice(random.choice((strings or tokens, tokens)))
    if token[0].startswith(b'"') and len(token[0]) > 1:
        text = json.dumps(_changed_text(token[0][1:-1].decode(errors="replace"), words, random))
        new = random.choice((text, text, text, json.dumps(random.choice(ODD_VALUES)))).encode()
    else:
        alike = [each for each in _TOKEN.findall(donor) if each[:1].isalnum() == token[0][:1].isalnum()]
        word = random.choice(words).encode(errors="surrogatepass")
        new = random.choice((random.choice(alike or [b""]), word, token[0] + word))
    return content[: token.start()] + new + content[token.end() :]


def _changed_text(text, words, random):
    at, word = random.randint(0, len(text)), random.choice(words)
    return random.choice((word, f"{text} {word}", text[:at] + word + text[at:], text[:at] + word, word + text[at:]))


def _change_json(content, donor, words, random):
    """Of a whole document, or of one line in a stream of them. None where there is no JSON."""
    pieces = [content] if _places(content) else content.split(b"\n")
    at = random.randrange(len(pieces))
    if not (places := _places(pieces[at])):
        return None
    root = places[0][0]
    holder, key = random.choice(places)
    others = _places(donor) or _places(random.choice(donor.split(b"\n"))) or places
    other_holder, other_key = random.choice(others)
    other, kind = copy.deepcopy(other_holder[other_key]), random.randrange(7)
    if kind < 3 and isinstance(holder[key], str):
        holder[key] = _changed_text(holder[key], words, random)
    elif kind in (0, 3):
        holder[key] = random.choice((*ODD_VALUES, *ODD_TEXTS[:3], [holder[key]]))
    elif kind in (1, 4) or holder is root:
        holder[key] = other
    elif kind == 5:
        del holder[key]
    elif isinstance(holder, list):
        holder.insert(key, random.choice((random.choice(words), other, holder[key])))
    else:
        holder[random.choice((str(other_key), random.choice(words)))] = random.choice((other, holder[key]))
    pieces[at] = json.dumps(root[0], indent=1 if pieces[at].strip().count(b"\n") else None).encode()
    return b"\n".join(pieces)


def _places(content):
    """Each value as the container that holds it and its key there. The first is the whole, in a list of one."""
    try:
        places = [([json.loads(content)], 0)]
    except (ValueError, RecursionError):
        return []
    for holder, key in places:
        if isinstance(value := holder[key], dict | list):
            places += [(value, each) for each in (value if isinstance(value, dict) else range(len(value)))]
    return places if len(places) > 1 else []


def _change_code(name, content, donor, random):
    """Puts one piece of syntax in the place of another, most often of the same kind. None where it is not code."""
    if not (nodes := _nodes(name, content)):
        return None
    node, source = random.choice(nodes), random.choice((content, donor))
    others = _nodes(name, source) or nodes
    in_like_places = [each for each in others if each.parent.type == node.parent.type]
    like = random.choice(([each for each in others if each.type == node.type], in_like_places, in_like_places, others))
    new = random.choice(like or others).text if random.randrange(12) else b""
    return content[: node.start_byte] + new + content[node.end_byte :]


def _nodes(name, content):
    kind = next((each for each in FRONT_ENDS if name.endswith(each.suffixes)), None)
    if not kind:
        return []
    nodes = [kind([name], lambda _: "", lambda *_: b"").parse(SourceFile(name, kind.language, content)).root_node]
    for node in nodes:
        nodes += node.named_children
    return nodes[1:]
