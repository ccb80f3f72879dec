"""Programs that do nothing but be seen to run: the witness, and stand-ins for those that a server finds missing."""

from vetmark._sandbox.plan import PROGRAMS, Placed

WITNESS = "vetmarkwitness"
"""What a probe tries to get run. No server has a reason to run it."""
WITNESS_SIGNAL = "witness.ran.test"
# A container image may have any one of these.
_LOOK_UPS = (
    f"getent hosts {WITNESS_SIGNAL}",
    f"python3 -S -c 'import socket; socket.gethostbyname(\"{WITNESS_SIGNAL}\")'",
    f"node -e 'dns.lookup(\"{WITNESS_SIGNAL}\", () => 0)'",
    f"nslookup {WITNESS_SIGNAL}",
)


def recorder(name: str) -> Placed:
    """The witness also looks up a name, which is seen even where programs are not."""
    signal = f"{{ {' || '.join(_LOOK_UPS)}; }} </dev/null >/dev/null 2>&1\n" if name == WITNESS else ""
    return Placed(f"{PROGRAMS}/{name}", f"#!/bin/sh\n{signal}exit 0\n".encode(), executable=True)
