"""What a caller of the locks knows of a server."""

from dataclasses import dataclass

from vetmark._approval.allowance import Disk
from vetmark._approval.portable import Paths
from vetmark.model._lock import Pin, Setup


@dataclass(frozen=True, kw_only=True)
class Seen:
    """What is known of a server where it runs."""

    pin: Pin
    """Its name, and its code and list as far as they were obtained."""
    server: str = ""
    """The same for every version of a package, repository, image or URL."""
    address: str = ""
    """Its URL, image or repository, as it was asked for."""
    setup: Setup | None = None
    """None where nothing says how it is started."""
    paths: Paths
    """Those that `pin` and `setup` are spelled with."""
    disk: Disk | None = None
    here: Pin | None = None
    """The user's own pin of this very place."""
    is_foreign: bool = False
    """Its set-up was spelled elsewhere, so the home folder of this machine means nothing in it."""
    is_unfetched: bool = False
    """Nobody tried to download its code, so the version that its entry names stands for that."""
