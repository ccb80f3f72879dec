"""Places that the auditor and the launcher agree on. The stage hides /tmp in the launcher's own mount namespace."""

STAGE = "/tmp"
SHOWN = f"{STAGE}/shown"
SCRATCH = f"{STAGE}/scratch"
ROOT = f"{STAGE}/root"
PRIVATE = f"{STAGE}/private"

TRACE_DESCRIPTOR = 200
TRACE = f"/proc/1/fd/{TRACE_DESCRIPTOR}"
"""The tracer opens the keeper's pipe by this name, so the server inherits no descriptor of it."""

CATCH_ALL_PORT = 1
