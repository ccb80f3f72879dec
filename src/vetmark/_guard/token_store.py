"""Keeps a server's OAuth tokens in the system's keyring."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import ModuleType

import msgspec

from vetmark._guard.files import state_folder, state_path
from vetmark._untrusted.digest import digest
from vetmark._untrusted.storage import write_atomically
from vetmark.errors import InputError
from vetmark.model._auth import Grant

SERVICE = "vetmark-guard"

_BUS = "DBUS_SESSION_BUS_ADDRESS"
_LOCK_SECONDS = 120


class TokenStore:
    """An empty file says that the keyring has an item, so that no other server makes the user unlock it."""

    def __init__(self, server: str, url: str) -> None:
        """Two names for one URL may be two accounts."""
        self._account = digest([server, url])[:24]
        self._mark = state_path() / "logins" / self._account

    @property
    def has_grant(self) -> bool:
        return self._mark.exists()

    @property
    def challenge(self) -> str:
        """The `WWW-Authenticate` with which the server last refused a call."""
        path = self._mark.with_suffix(".challenge")
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

    def note_challenge(self, challenge: str) -> None:
        write_atomically(self._file(".challenge"), challenge[:8192].encode(errors="replace"), 0o600)

    def locked(self) -> AbstractContextManager[object]:
        """A refresh token is good once, and every window of a client has a guard of its own."""
        from filelock import FileLock

        return FileLock(self._file(".lock"), _LOCK_SECONDS, mode=0o600)

    def read(self) -> Grant | None:
        """Raises InputError where there is no keyring, or it stays locked."""
        with _keyring() as keyring:
            stored = keyring.get_password(SERVICE, self._account)
        try:
            return msgspec.json.decode(stored or "", type=Grant)
        except msgspec.DecodeError:
            return None

    def write(self, grant: Grant) -> None:
        with _keyring() as keyring:
            keyring.set_password(SERVICE, self._account, msgspec.json.encode(grant).decode())
        if self.read() != grant:
            raise InputError("the system's keyring did not keep the token")
        write_atomically(self._file(""), b"", 0o600)

    def delete(self) -> None:
        with _keyring() as keyring:
            if keyring.get_password(SERVICE, self._account):
                keyring.delete_password(SERVICE, self._account)
        for path in (self._mark, self._mark.with_suffix(".challenge")):
            path.unlink(missing_ok=True)

    def _file(self, suffix: str) -> Path:
        return state_folder("logins") / f"{self._account}{suffix}"


@contextmanager
def _keyring() -> Iterator[ModuleType]:
    # Clients strip the variable that leads to the keyring from what they start.
    if _BUS not in os.environ and hasattr(os, "getuid"):
        bus = Path(os.environ.get("XDG_RUNTIME_DIR", f"/run/user/{os.getuid()}"), "bus")
        if bus.exists():
            os.environ[_BUS] = f"unix:path={bus}"
    import keyring

    try:
        yield keyring
    except keyring.errors.NoKeyringError:
        raise InputError("this system has no keyring for the token; on Linux, start GNOME Keyring or KWallet") from None
    except Exception as error:  # Each back end has errors of its own.
        raise InputError(f"the system's keyring cannot be used: {error}") from error
