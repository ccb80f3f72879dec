from typing import Literal

from vetmark.model._base import Record
from vetmark.model._coverage import Check
from vetmark.model._findings import Severity

POLICY_NAME = "vetmark.toml"
NEVER = "9999-12-31"


class Acceptance(Record, frozen=True, kw_only=True):
    """A person's decision to live with one finding, until it expires or the evidence changes."""

    server: str
    rule: str
    fingerprint: str
    evidence: str
    """A digest of the evidence that the person saw, with no line number in it."""
    reason: str
    expires: str
    """The last day on which it holds, as YYYY-MM-DD in UTC."""
    by: str = ""
    false_alarm: bool = False
    """The finding is wrong. It then costs no score, and `expires` is 9999-12-31."""


class GuardRule(Record, frozen=True, kw_only=True):
    """A `[[guard.rule]]`: for calls of `tool` whose arguments meet every condition."""

    action: Literal["allow", "ask", "deny"]
    tool: str
    arguments: dict[str, str] = {}
    """A pattern, by the argument's name."""
    under: dict[str, str] = {}
    """A folder, by the name of a path argument."""


class GuardPolicy(Record, frozen=True, kw_only=True):
    """The `[guard]` table. A tool is named by a pattern for `TOOL` or `SERVER/TOOL`."""

    mode: Literal["enforce", "observe"] = "enforce"
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    rules: tuple[GuardRule, ...] = ()
    ingress: tuple[str, ...] = ()
    flagged_results: Literal["warn", "withhold"] = "warn"
    require_approval: bool = False
    trail: str | None = None
    issuers: tuple[str, ...] = ()
    min_score: int | None = None
    max_age_days: int = 90
    agentgraph_min_score: int | None = None
    agentgraph_dids: dict[str, str] = {}
    """By the server's name."""
    agentgraph_url: str | None = None


class Policy(Record, frozen=True, kw_only=True):
    """What fails a run."""

    fail_on: Severity = "high"
    fail_on_score_below: int | None = None
    fail_on_flow: bool = False
    require: tuple[Check, ...] = ()
    require_approval: bool = False
    fail_on_dependency_change: bool = False
    review_days: int = 180
    approvers: tuple[str, ...] = ()
    """The DIDs whose signed approvals count. With none, every approval does."""
    company_lock: str | None = None
    """A URL, or an absolute path."""
    company_lock_days: int = 7
    """How long the approvals in its cached copy hold."""
    model_folders: tuple[str, ...] = ()
    accepted: tuple[Acceptance, ...] = ()
    guard: GuardPolicy = GuardPolicy()
    given: tuple[str, ...] = ()
    """The fields that a flag or a file has set."""
    file: str | None = None
    """The policy file that was read."""
    nearby: str | None = None
    """A policy file that nobody named. It stays unread until it is known to lie outside the targets."""


NO_POLICY = Policy()
