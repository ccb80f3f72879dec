"""What the stages learn from a server that answers."""

from dataclasses import dataclass, field

from vetmark._audit.stage import Draft, Facts
from vetmark._surface.live import Listing
from vetmark.model._artifact import Dependency
from vetmark.model._runtime import Runtime
from vetmark.model._surface import Surface


@dataclass(frozen=True, kw_only=True)
class LiveFacts(Facts):
    surface: Surface | None = None
    tools_cut_short: bool | None = None
    runtime: Runtime | None = None
    dependencies: tuple[Dependency, ...] | None = None
    release_day_dependencies: tuple[Dependency, ...] | None = None


@dataclass(kw_only=True)
class LiveDraft(Draft):
    surface: Surface = field(default_factory=Surface)
    tools_cut_short: bool | None = None
    runtime: Runtime | None = None
    dependencies: tuple[Dependency, ...] | None = None
    release_day_dependencies: tuple[Dependency, ...] | None = None

    def take_listing(self, listing: Listing) -> None:
        self.surface, self.tools_cut_short = listing.surface, not listing.has_every_tool
        self.cover("tools", listing.status, listing.reason)

    def facts(self, *, revises_claims: bool = False) -> LiveFacts:
        return self.close(
            LiveFacts(
                revises_claims=revises_claims,
                surface=self.surface,
                tools_cut_short=self.tools_cut_short,
                runtime=self.runtime,
                dependencies=self.dependencies,
                release_day_dependencies=self.release_day_dependencies,
            )
        )
