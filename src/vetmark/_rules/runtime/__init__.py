"""Rules on what a server did in the sandbox."""

from vetmark._rules.runtime.credential_files import CREDENTIAL_FILE_READ
from vetmark._rules.runtime.exfiltration import SECRET_EXFILTRATION, SECRET_IN_CLEARTEXT
from vetmark._rules.runtime.gated_listing import LISTING_NEEDS_CREDENTIALS
from vetmark._rules.runtime.rug_pull import RUG_PULL
from vetmark._rules.runtime.takeover import DOWNLOAD_AND_RUN, STARTUP_FILE_WRITE
from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = (
    SECRET_EXFILTRATION,
    SECRET_IN_CLEARTEXT,
    CREDENTIAL_FILE_READ,
    STARTUP_FILE_WRITE,
    DOWNLOAD_AND_RUN,
    LISTING_NEEDS_CREDENTIALS,
    RUG_PULL,
)
