"""Gets a lock that somebody else keeps, and remembers it for the days when it cannot be had."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vetmark._approval.identity import is_later
from vetmark._approval.lock_file import MAX_LOCK_BYTES, lock_text, parse_lock, read_whole_if_any
from vetmark._approval.signatures import Approvers
from vetmark._protocol.urls import travels_in_clear
from vetmark._untrusted.digest import digest
from vetmark._untrusted.files import decode, read_text
from vetmark._untrusted.secrets import redact
from vetmark._untrusted.storage import write_atomically
from vetmark._untrusted.wording import count
from vetmark._untrusted.writing import sole_writer
from vetmark.errors import InputError
from vetmark.model._lock import LOCK_NAME, LOCK_SCHEMA, Lock, Pin

# A client waits for its server meanwhile.
_SECONDS = 10
_DAY = 86_400


class Copy(NamedTuple):
    lock: Lock
    """With every refusal that it ever held among the superseded pins, and `extensions` if it ever had them."""
    warning: str = ""
    is_stale: bool = False


def is_url(place: object) -> bool:
    return isinstance(place, str) and "://" in place


def personal_lock() -> Path:
    """The user's own pins, over a company's. Under the home folder itself, as clients strip variables."""
    folder = Path.home() / ".vetmark"
    return _private(folder) / LOCK_NAME


def company_copy(place: str, approvers: Approvers, days: int) -> Copy:
    """Raises InputError where it cannot be had and never was: what it refuses is then unknown."""

    if travels_in_clear(place):
        raise InputError(f"{place}: anybody on the way could change a lock that comes over plain HTTP; use https")
    cached = _private(personal_lock().with_name("company")) / f"{digest(place)[:24]}.lock"
    try:
        text, tag = _text_at(place, cached)
        copy = Copy(parse_lock(text))
    except (InputError, ValueError) as error:
        cause = redact(str(error) if isinstance(error, InputError) else f"{place}: {error}")
        if not cached.exists():
            raise InputError(f"{cause}. This machine has no copy of the company's lock") from error
        age = time.time() - cached.stat().st_mtime
        is_stale = not -_DAY < age < days * _DAY
        effect = "is too old to approve anything" if is_stale else "is used"
        old = count(int(age // _DAY), "day") if age > _DAY else "less than a day"
        copy = Copy(read_whole_if_any(cached), f"{cause}. The copy from {old} ago {effect}", is_stale)
    else:
        write_atomically(cached, text.encode("utf-8", "backslashreplace"), 0o600)
        write_atomically(cached.with_suffix(".etag"), f"{digest(text)} {tag}".encode(), 0o600)
    return copy._replace(lock=_with_what_it_held(cached.with_suffix(".refusals"), copy.lock, approvers))


def _text_at(place: str, cached: Path) -> tuple[str, str]:
    """With its ETag. The host is asked at every use, and sends the lock only where it has changed."""
    if not is_url(place):
        return read_text(Path(place), MAX_LOCK_BYTES), ""
    from vetmark._protocol.download import download_if_changed

    kept, tag = _kept(cached)
    if not (answer := download_if_changed(place, MAX_LOCK_BYTES, tag, _SECONDS)):
        return kept, tag
    return decode(answer[0], place), answer[1]


def _kept(cached: Path) -> tuple[str, str]:
    """A tag stands only for the very text that came with it."""
    with suppress(InputError):
        text = read_text(cached, MAX_LOCK_BYTES)
        of_text, _, tag = read_text(cached.with_suffix(".etag")).partition(" ")
        if of_text == digest(text):
            return text, tag
    return "", ""


def _with_what_it_held(memory: Path, lock: Lock, approvers: Approvers) -> Lock:
    """An older lock, or one with its refusals or extensions cut out, still verifies. Only memory shows the lack."""
    with sole_writer(memory):
        before = read_whole_if_any(memory)
        new = [pin for pin in lock.pins if pin.is_refused and pin not in before.pins and not approvers.objection(pin)]
        extensions = None if lock.extensions is None and before.extensions is None else ()
        if new or extensions != before.extensions:
            write_atomically(memory, lock_text(Lock(LOCK_SCHEMA, (), extensions, (*before.pins, *new))).encode(), 0o600)
    lacking = (pin for pin in before.pins if pin not in lock.pins and not _was_ended(pin, lock, approvers))
    return Lock(lock.schema, lock.servers, lock.extensions or extensions, (*lock.superseded, *lacking))


def _was_ended(refused: Pin, lock: Lock, approvers: Approvers) -> bool:
    """Of one that is no approver's any more, which would never end. Its time was true when this machine saw it."""
    later = (pin for pin in lock.pins if not pin.is_refused and is_later(pin, refused))
    return bool(approvers.objection(refused)) and any(not approvers.objection(pin) for pin in later)


def _private(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made: {error.strerror}") from error
    return folder
