"""Says what was probably meant by a target that is none. Nothing is guessed at and then audited."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from vetmark._targets import specs
from vetmark.errors import InputError

_PREFIXES = {"pip": "pypi", "uvx": "pypi", "python": "pypi", "py": "pypi", "npx": "npm", "node": "npm"}
_FORGE = re.compile(r"(?:git@)?(?:www\.)?(github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)[:/]([\w./-]+)")
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:/|$)")
_ADDRESS = re.compile(r"[\w-]+(?:\.[\w-]+)+(?::\d+(?:/|$)|/)")
_LIST_OF_TARGETS = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|#[^\n]*+)*+(?:npm:|pypi:|git\+|https?://)[^\s\"]")


def no_such_target(target: str, path: Path) -> InputError:
    hint = _hint(target, path) if target else ""
    return InputError(f"{target or 'an empty target'}: no such file or folder{'; ' if hint else ''}{hint}")


def refuse_repository(url: str) -> None:
    """Its page would otherwise be greeted as a remote server."""
    address = urlsplit(url)
    if address.hostname in ("github.com", "www.github.com"):
        parts = address.path.strip("/").split("/")
        ref, folder = (parts[3], "/".join(parts[4:])) if parts[2:3] == ["tree"] and parts[3:] else ("", "")
        meant = f"git+https://github.com/{'/'.join(parts[:2])}{ref and '@'}{ref}{folder and '#subdirectory='}{folder}"
        raise InputError(f"{url}: a repository, not a running server; write {meant}")
    if address.path.endswith(".git"):
        raise InputError(f"{url}: a repository, not a running server; write git+ before it")


def refuse_list_of_targets(target: str, content: bytes) -> None:
    if not target.lower().endswith((".yaml", ".yml")) and _LIST_OF_TARGETS.match(content):
        raise InputError(f"{target}: a list of targets; give it to `vetmark fleet scan`, or name each one")


def _hint(target: str, path: Path) -> str:
    prefix, _, name = target.partition(":")
    if target == "-":
        return "to read standard input, write /dev/stdin"
    if re.match(r"(?:npx|uvx|node|python3?|docker|uv|pipx) ", target):
        return "a target is not a command line: write npm:NAME, pypi:NAME or the server's folder"
    if name and (meant := _PREFIXES.get(prefix) or "".join(_nearest(prefix, ["npm", "pypi"], 0.6))):
        return f"for a published package, write {meant}:{name}"
    if repository := _FORGE.fullmatch(target):
        return f"for a repository, write git+https://{repository[1]}/{repository[2]}"
    if _LOOPBACK.match(target) or _ADDRESS.match(target):
        return f"for a remote server, begin with {'http' if _LOOPBACK.match(target) else 'https'}://"
    hints = [f"did you mean {target.rstrip('/').removesuffix(path.name)}{near}?" for near in _near_names(path)]
    if specs.npm_package(target) and not re.search(r"\.[A-Za-z]+$", target):
        ways = f"npm:{target}" if target.startswith("@") else f"npm:{target} or pypi:{target}"
        hints.insert(0, f"for a published package, write {ways}")
    return "; or ".join(hints)


def _near_names(path: Path) -> list[str]:
    try:
        return _nearest(path.name, os.listdir(path.parent), 0.8)
    except (OSError, ValueError):
        return []


def _nearest(word: str, names: list[str], likeness: float) -> list[str]:
    import difflib

    return difflib.get_close_matches(word, names, 1, likeness)
