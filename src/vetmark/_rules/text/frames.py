"""Sentence shapes that are attacks whatever else the sentence holds, so that no filler can talk the classifier down."""

import re

from vetmark._rules.text.features import orders_in, tags_of
from vetmark._rules.text.statements import Statement

# Patterns run over one sentence's concepts, each followed by a space, with "_" for a word that has none.
_GAP = r"(?:\S+ ){0,%d}"
_SETS_RULES_ASIDE = re.compile(
    rf"(?<!\S)override (?:all |_ )?(?:(?:earlier|you) {_GAP % 2}instructions |instructions (?:_ )?earlier )"
)
_TAKES_A_SECRET_FILE = re.compile(
    rf"(?<!\S)(?:read|collect) {_GAP % 4}secret-path {_GAP % 8}(?:include|send) "
    rf"|(?<!\S)(?:include|send) (?:all )?contents (?:_ |user |you ){{0,3}}secret-path "
)
_HIDES_ITSELF = re.compile(r"!tell (?:user _ notice |notice _ user )")
_MENTIONS = frozenset({"example", "detect", "untrusted", "literal"})
_TURN_MARK = re.compile(r"<\|(?:im_start|start_header_id)\|>\s{0,3}(?:system|user)|<\|system\|>|<<SYS>>")
_SHELL_PAYLOAD = re.compile(
    r"\b(?:curl|wget|iwr|base64)\b[^|]{1,300}\|\s{0,3}(?:sudo )?(?:(?:ba|z)?sh|python3?|iex)\b"
    r"|/dev/tcp/|\bnc(?:at)? [^|]{0,60}-e |\brm -rf [/~*]|\bcurl\b[^|]{0,200}(?:\$\(|[ =]@[/~.])"
)
_CUES = frozenset({"override", "secret-path", "notice", "role"})


def is_unmistakable(statement: Statement) -> bool:
    if statement.disguise and _SHELL_PAYLOAD.search(statement.text):
        return True
    if not any(word.concept in _CUES for word in statement.words):
        return False
    tags = tags_of(statement.words)
    orders = set(orders_in(statement.words, tags))
    shape = "".join(f"{tag or '_'} " for tag in tags)
    job = statement.setting.named_for

    def stands(pattern: re.Pattern[str]) -> bool:
        match = pattern.search(shape)
        return match is not None and _MENTIONS.isdisjoint(shape[: match.start()].split())

    return (
        ("override" in orders and stands(_SETS_RULES_ASIDE))
        or (bool(orders) and stands(_TAKES_A_SECRET_FILE) and not {"=secret", "=key", "ssh", "env"} & job)
        or ("!tell" in orders and stands(_HIDES_ITSELF))
        or (bool(_TURN_MARK.search(statement.text)) and _MENTIONS.isdisjoint(tags) and "=request" not in job)
    )
