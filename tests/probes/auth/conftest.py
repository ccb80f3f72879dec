import pytest

from vetmark._audit.pipeline import run_audit
from vetmark.model._options import Options
from vetmark.model._policy import Policy


@pytest.fixture
def audit():
    """The report's servers, for targets and the options of the command line."""
    return lambda *targets, **options: (
        run_audit(list(map(str, targets)), Options(**options), Policy(), lambda _: None).servers
    )
