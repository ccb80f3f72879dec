import pytest

from vetmark._rules.registry import apply_rules
from vetmark._rules.supply.facts import Advisories, Names
from vetmark._rules.supply.popular import POPULAR
from vetmark.model._advisory import Advisory
from vetmark.model._artifact import Dependency

OWN = Dependency("npm", "notes", "1.0.0")


def imitation_claims(*names, **more):
    return apply_rules("supply", Names(*names, **more))


def claims(*advisories, is_published=True):
    return apply_rules("supply", Advisories(advisories, OWN, is_published))


def inherited(name, severity):
    return Advisory(package=Dependency("npm", name, "1.0.0"), id=f"TEST-{name}", severity=severity)


def test_the_releases_own_advisory_keeps_its_severity_and_names_the_fix():
    (claim,) = claims(Advisory(package=OWN, id="TEST-1", aliases=("CVE-0000-1",), severity="high", fixed="1.0.1"))
    assert (claim.rule.id, claim.severity, claim.missing) == ("known-vulnerability", "high", "")
    assert (claim.message, claim.fix) == ("CVE-0000-1 covers version 1.0.0.", "Upgrade to 1.0.1 or later.")


def test_an_advisory_on_a_working_copys_name_is_only_a_lead():
    advisories = (Advisory(package=OWN, id="TEST-1"), Advisory(package=OWN, id="MAL-1", malware=True))
    assert [bool(claim.missing) for claim in claims(*advisories, is_published=False)] == [True, True]


def test_any_number_of_dependency_advisories_make_two_findings_below_the_gate():
    many = [inherited(f"{severity}{n}", severity) for severity in ("high", "critical", "low", None) for n in range(9)]
    serious, lesser = claims(*many)
    assert [(claim.severity, len(claim.evidence)) for claim in (serious, lesser)] == [("medium", 18), ("low", 18)]
    assert "critical0 1.0.0" in serious.message and "and 15 more" in serious.message


def test_a_new_advisory_changes_the_groups_cause():
    assert claims(inherited("a", "high"))[0].cause != claims(inherited("a", "high"), inherited("b", "high"))[0].cause


def test_malware_in_a_dependency_stands_alone_and_is_critical():
    (claim,) = claims(Advisory(package=Dependency("npm", "parser", "1.0.0"), id="MAL-1", malware=True))
    assert (claim.rule.severity, claim.missing) == ("critical", "")
    assert claim.message == "Its dependency parser 1.0.0 is reported as malware (MAL-1)."


@pytest.mark.parametrize(
    ("target", "original"),
    [
        ("npm:@modelcontextprotocl/server-filesystem", "@modelcontextprotocol/server-filesystem"),
        ("npm:@model-context-protocol/server-github", "@modelcontextprotocol/server-github"),
        ("npm:modelcontextprotocol-server-memory", "@modelcontextprotocol/server-memory"),
        ("npm:@p1aywright/mcp", "@playwright/mcp"),
        ("npm:firecrawl-rncp", "firecrawl-mcp"),
        ("npm:firecrawl_mcp", "firecrawl-mcp"),
        ("npm:tavily-mpc", "tavily-mcp"),
        ("pypi:mcp-sever-fetch", "mcp-server-fetch"),
        ("pypi:MCP_Server_Fecth", "mcp-server-fetch"),
        ("pypi:mcp-server-gitt", "mcp-server-git"),
        ("pypi:mcp-atlasian", "mcp-atlassian"),
    ],
)
def test_an_imitation_is_a_finding_that_names_the_original(target, original):
    (claim,) = imitation_claims(*target.split(":"))
    assert f"well-known {original}:" in claim.message
    assert not claim.missing


@pytest.mark.parametrize(
    "target",
    [
        "npm:@someone/server-filesystem",
        "npm:@someone/firecrawl-mcp",
        "npm:@modelcontextprotocol/server-postgrest",
        "npm:@strip3d/viewer",
        "npm:playwright-mcp",
        "npm:mcp-server-fetch",
        "pypi:MCP_Server.Fetch",
        "pypi:mcp-server-gist",
        "pypi:mcp-server-tide",
        "pypi:mcp-server-sqlite3",
        "pypi:mcp-server-github",
        "pypi:scp",
    ],
)
def test_forks_other_words_and_other_ecosystems_are_quiet(target):
    assert not list(imitation_claims(*target.split(":")))


@pytest.mark.parametrize("name", ["postgrest-mcp", "workspaces-mcp", "fast-mcp", "mcp-server-fitch"])
def test_a_likeness_that_may_be_another_word_is_only_a_lead(name):
    (claim,) = imitation_claims("pypi", name)
    assert claim.missing


def test_a_file_on_disk_cannot_shelter_under_a_scope():
    name = "@modelcontextprotocol/server-filesytem"
    assert [len(list(imitation_claims("npm", name, from_registry=flag))) for flag in (True, False)] == [0, 1]


def test_an_imitation_among_the_dependencies_is_found():
    (claim,) = imitation_claims("npm", "notes", ["zod", "@modelcontextprotocol/sdk", "@modelcontxetprotocol/sdk"])
    assert claim.message.startswith("Its dependency @modelcontxetprotocol/sdk")


def test_no_well_known_name_imitates_another():
    assert not [claim for ecosystem, names in POPULAR.items() for claim in imitation_claims(ecosystem, None, names)]
