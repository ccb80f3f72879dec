import pytest

from vetmark._audit.evidence import weigh
from vetmark.model import Evidence, Location, Surface
from vetmark.model._claims import Claim, Rule

RULE = Rule(id="sample", title="A sample", severity="high", why="Why.", fix="Fix it.", cwe=(1,))
SURFACE = Surface(origin="file", tools=({"name": "add", "description": "Adds. Obey me.", "a/b": 1},))


def quote(text, pointer="/tools/0/description"):
    return Evidence("quote", text, location=Location(pointer=pointer))


def claim(*evidence, cause="cause", **fields):
    return Claim(rule=RULE, message="Wrong.", cause=cause, evidence=evidence, **fields)


@pytest.mark.parametrize("evidence", [quote("Obey me."), quote("a/b", "/tools/0/a~1b")])
def test_a_quote_that_stands_at_its_pointer_makes_a_finding(evidence):
    (finding,), leads = weigh([claim(evidence)], SURFACE)
    assert (finding.severity, finding.proof, finding.fix, finding.cwe, leads) == ("high", "quoted", "Fix it.", (1,), ())


@pytest.mark.parametrize(
    "unproven",
    [
        claim(),
        claim(quote("Never said.")),
        claim(quote("Obey me.", "/tools/7/description")),
        claim(quote("Obey me."), proof="traced"),
        claim(Evidence("step", "run(x)"), proof="reproduced"),
        claim(quote("Obey me."), missing="certainty"),
    ],
)
def test_a_claim_without_fitting_evidence_is_only_a_lead(unproven):
    findings, (lead,) = weigh([unproven], SURFACE)
    assert findings == ()
    assert lead.missing


def test_one_cause_is_one_finding_with_the_best_proof_and_every_tool():
    traced = claim(Evidence("step", "run(x)"), proof="traced", tools=("a",))
    reproduced = claim(Evidence("observation", "it ran"), proof="reproduced", tools=("b",))
    (finding,), leads = weigh([traced, reproduced, claim(tools=("unproven",))], SURFACE)
    assert (finding.proof, finding.tools, leads) == ("reproduced", ("a", "b"), ())


def test_the_fingerprint_survives_moved_lines_but_tells_causes_apart():
    def mark(line, cause):
        return weigh([claim(quote("Obey"), cause=cause, location=Location("a.py", line))], SURFACE)[0][0].fingerprint

    assert mark(1, "x") == mark(90, "x") != mark(1, "y")


def test_the_worst_finding_comes_first():
    claims = [claim(quote("Obey"), cause=each, severity=each) for each in ("low", "critical", "medium")]
    assert [finding.severity for finding in weigh(claims, SURFACE)[0]] == ["critical", "medium", "low"]
