from vetmark._audit.redaction import redacted
from vetmark.model import Finding


def test_a_password_that_spells_our_own_words_does_not_blank_them():
    finding = Finding(
        rule="secret-in-config", severity="high", proof="quoted", message="secret-in-config", fix="", fingerprint="f"
    )
    cleared = redacted(finding, ["secret-in-config"])
    assert (cleared.rule, cleared.message) == ("secret-in-config", "[redacted]")
