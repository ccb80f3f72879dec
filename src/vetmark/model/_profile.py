"""What a confined server may reach. Internal in Python, but part of the lock: docs/formats.md describes it."""

from typing import Literal

from vetmark.model._base import Record


class Profile(Record, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Beside this, a server has its own code and runtime, a private home, and its entry's variables and hosts.

    It names no path: those are the entry's, so it holds on any machine.
    """

    entry_paths: Literal["read", "write"]
    """What it may do with the folders and files that its entry names."""
    hosts: tuple[str, ...] = ()
    """Names, or `*.DOMAIN`, at their public addresses."""
    any_public_host: bool = False
    stand_ins: dict[str, tuple[str, ...]] = {}
    """The secret variables whose values it never holds, each with the hosts that get the value, beside its entry's."""
