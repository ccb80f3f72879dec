"""What a stage returns, and the draft in which it gathers that."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

from vetmark.model._claims import Claim
from vetmark.model._coverage import Check, Coverage, Status


@dataclass(frozen=True, kw_only=True)
class Facts:
    """A stage's subclass adds fields that are named as in `Dossier`. None says that it learned nothing of one."""

    claims: tuple[Claim, ...] = ()
    coverage: tuple[Coverage, ...] = ()
    notes: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    """Secret values met on the way, which the report must not show."""
    revises_claims: bool = False
    """Its claims take the place of the earlier ones, which it was given to confirm."""


_F = TypeVar("_F", bound=Facts)


@dataclass(kw_only=True)
class Draft:
    """It never leaves the stage that made it."""

    claims: list[Claim] = field(default_factory=list)
    coverage: dict[Check, Coverage] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)

    def cover(self, check: Check, status: Status, reason: str = "") -> None:
        self.coverage[check] = Coverage(check, status, reason)

    def close(self, facts: _F) -> _F:
        return replace(
            facts,
            claims=tuple(self.claims),
            coverage=tuple(self.coverage.values()),
            notes=tuple(self.notes),
            secrets=tuple(self.secrets),
        )
