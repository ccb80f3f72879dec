import pytest
from hypothesis import given
from hypothesis import strategies as st

from vetmark._audit.score import WEIGHTS, band_of, category_of, trust_score
from vetmark.model import Coverage, Finding
from vetmark.model._findings import SEVERITIES

CREDENTIALS, EXECUTION, EXFILTRATION, OBFUSCATION, DEPENDENCIES, NONE = 522, 78, 201, 656, 1395, 1427


def finding(severity, cwe, rule="made-up"):
    return Finding(rule=rule, severity=severity, message="", fix="", cwe=(cwe,), fingerprint=str(cwe), proof="quoted")


def score(*findings, source="done", advisories="done"):
    return trust_score(findings, [Coverage("source", source), Coverage("advisories", advisories)])


def test_a_server_with_no_findings_earns_everything():
    assert (score().value, score().band, score().deductions) == (100, "green", ())


@pytest.mark.parametrize(
    ("cwe", "by_severity"),
    [
        (CREDENTIALS, [2, 9, 21, 35]),
        (EXECUTION, [2, 8, 18, 30]),
        (EXFILTRATION, [1, 5, 12, 20]),
        (OBFUSCATION, [1, 3, 6, 10]),
        (DEPENDENCIES, [1, 2, 3, 5]),
    ],
)
def test_a_finding_costs_its_categorys_weight_by_severity(cwe, by_severity):
    assert [score(finding(severity, cwe)).deductions[0].points for severity in SEVERITIES[1:]] == by_severity
    assert score(finding("info", cwe)).value == 100


def test_findings_add_up_but_a_category_loses_no_more_than_its_weight():
    assert [score(*[finding("medium", EXECUTION)] * count).value for count in (2, 4, 40)] == [85, 70, 70]


@pytest.mark.parametrize(("severity", "value", "band"), [("high", 69, "yellow"), ("critical", 59, "red")])
def test_a_severe_finding_of_no_category_still_caps_the_score(severity, value, band):
    capped = score(finding(severity, NONE))
    assert (capped.value, capped.band) == (value, band)
    assert [(each.category, each.points, each.fingerprints) for each in capped.deductions] == [
        ("cap", 100 - value, (str(NONE),))
    ]


def test_a_cap_never_raises_a_score():
    assert score(finding("high", CREDENTIALS), finding("high", EXECUTION), finding("high", EXFILTRATION)).value == 49


@pytest.mark.parametrize("status", ["skipped", "failed"])
def test_unchecked_dependencies_earn_nothing_and_say_so(status):
    unchecked = score(advisories=status)
    assert (unchecked.value, unchecked.deductions[0].category) == (95, "dependencies")
    assert "not checked" in unchecked.deductions[0].reason


@pytest.mark.parametrize("status", ["skipped", "failed"])
def test_with_no_source_analysed_the_score_is_withheld(status):
    withheld = score(source=status)
    assert (withheld.value, withheld.band, withheld.reason) == (None, None, "no source was analysed")


def test_a_partial_analysis_is_scored_and_says_so():
    assert "source in part" in score(source="partial").reason


def test_bands():
    assert [band_of(value) for value in (81, 80, 60, 59)] == ["green", "yellow", "yellow", "red"]


@pytest.mark.parametrize(
    ("family", "cwes", "category"),
    [
        ("dataflow", (99999,), "unsafe execution"),
        ("transport", (532,), "unsafe execution"),
        ("supply", (78,), "dependencies"),
        ("supply", (506,), "unsafe execution"),
        ("malware", (506, 522), "credential access"),
        ("malware", (506,), "unsafe execution"),
        ("runtime", (201,), "exfiltration"),
        ("runtime", (), None),
        ("text", (1427,), None),
    ],
)
def test_the_category_follows_from_family_and_cwe(family, cwes, category):
    assert category_of(family, cwes) == category


def test_a_rules_family_is_looked_up_in_the_registry():
    assert score(finding("medium", EXECUTION, "known-vulnerability")).deductions[0].category == "dependencies"


CWES = st.sampled_from([CREDENTIALS, EXECUTION, EXFILTRATION, OBFUSCATION, DEPENDENCIES, NONE])


@given(st.lists(st.builds(finding, st.sampled_from(SEVERITIES), CWES), min_size=1))
def test_the_deductions_explain_the_value_and_another_finding_never_helps(findings):
    result = score(*findings)
    assert 0 <= result.value == sum(WEIGHTS.values()) - sum(each.points for each in result.deductions)
    assert result.value <= score(*findings[1:]).value
