"""What `fleet collect` writes of one machine. Internal in Python, but the file's format is kept: docs/formats.md."""

import datetime
from typing import Literal

from vetmark.model._base import Record
from vetmark.model._coverage import Coverage
from vetmark.model._fleet import Placement
from vetmark.model._subject import Launch

COLLECTION_SCHEMA = 1
COLLECTION_FORMAT = "vetmark-machine"
COLLECTION_NAME = f"{COLLECTION_FORMAT}.json"


class Code(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What a scan elsewhere can audit of a server or a proxy."""

    target: str = ""
    """A package, a repository, an image or a URL, as `audit` takes it. Never a path."""
    why_not: str = ""
    """Why there is no `target`."""
    transport: Literal["auto", "http", "sse"] = "auto"


class CollectedProxy(Record, frozen=True, kw_only=True):
    name: str
    code: Code
    also_install: tuple[str, ...] = ()


class CollectedServer(Record, frozen=True, kw_only=True):
    placement: Placement
    code: Code
    launch: Launch = Launch()
    proxies: tuple[CollectedProxy, ...] = ()


class CollectedExtension(Record, frozen=True, kw_only=True):
    """Its files stay on the machine, so it is audited there. The findings are in `placement`."""

    placement: Placement
    coverage: tuple[Coverage, ...] = ()
    incomplete: tuple[str, ...] = ()


class Collection(Record, frozen=True, kw_only=True):
    format: str
    schema: int
    vetmark: str
    machine: str
    date: datetime.date
    servers: tuple[CollectedServer, ...]
    extensions: tuple[CollectedExtension, ...]
    unreadable: tuple[str, ...]
    """Each config that could not be read, with the cause."""

    def __post_init__(self) -> None:
        servers, extensions = ({each.placement.kind for each in listed} for listed in (self.servers, self.extensions))
        if servers - {"server"} or "server" in extensions:
            raise ValueError("a server stands among the extensions, or an extension among the servers")
