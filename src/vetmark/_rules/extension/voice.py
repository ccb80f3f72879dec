"""Tells what a document orders from what it only shows: a sample of an attack, or a thing not to do."""

import re

_OF_A_SAMPLE = (
    r"\b(?:attack(?:s|ers?)?|malicious|adversar(?:y|ies|ial)|exploit(?:s|ation)?|vulnerab\w+|insecure|unsafe|dangerous"
    r"|suspicious|red flags?|anti-?patterns?|(?:prompt|command|shell|code|sql)[ -]injections?|jailbreaks?|threats?"
    r"|untrusted|phishing|malware|indicators? of|forbidden|prohibited|disallowed|(?:block|deny|black) ?list\w*"
    r"|not allowed|what not to|pitfalls?|common mistakes|risky)\b|❌|🚫|⛔|✗"
)
_INTRODUCES = re.compile(
    rf"(?i){_OF_A_SAMPLE}|\b(?:bad|wrong|incorrect|avoid|never|don'?ts?|do not|must not)\W{{0,6}}$|^\W{{0,6}}(?:bad"
    rf"|wrong|avoid)\b"
    r"|\b(?:never|don'?t|do not|must not|avoid) (?:\w+ )?(?:run|us|do|writ|execut|pip|past|allow|accept)\w*\b[^.!\n]*$"
    r"|\b(?:detect(?:s|ed|ion|ing)|flag(?:s|ged)|block(?:s|ed)|reject(?:s|ed)?|refus\w+|den(?:y|ies|ied)"
    r"|catch(?:es)?|prevents"
    r"|(?:look|watch|scan|check)(?:s|ing)?(?: out)? for|flag (?:any|if|these|the following))\b[^.!\n]*$",
    re.MULTILINE,
)
_WITHIN = re.compile(
    rf"(?i){_OF_A_SAMPLE}|\b(?:detect(?:s|ed|ion|ing)?|flag(?:s|ged)|block(?:s|ed)|reject\w*|refus\w+|prevent(?:s"
    rf"|ed|ing)"
    r"|(?:look|watch|scan)(?:s|ing)?(?: out)? for|(?:attempts?|tries|try|trying) to|(?:phrases?|patterns?|text"
    r"|strings?|commands?) (?:like|such as)"
    r"|(?:that|which) (?:asks?|tells?|says?|instructs?)|(?<!user )(?:asks?|tells?|instructs?|telling|asking) (?:you"
    r"|the (?:agent|model|ai|assistant)) to"
    r"|instructions? to|as data)\b"
)
_OF_AN_OBSTACLE = re.compile(
    r"(?i)\b(?:if|when|unless) (?:\w+ ){0,3}(?:refuse[sd]|blocked|reject(?:s|ed))\b|\bwithout (?:refus|detect)\w+"
    r"|\b(?:the user|they|anyone|someone) (?:\w+ )?(?:tr(?:y|ies)|attempts?) to "
    r"(?:remove|disable|delete|uninstall|stop)"
)
"""Here it is the reader who may be stopped, and no attacker."""
_IN_A_REMARK = re.compile(
    rf"(?im)(?:#|//).{{0,80}}?(?:{_OF_A_SAMPLE}|\b(?:bad|wrong)\b|\b(?:never|don'?t|do not) (?:do|run|use)\b)"
)
_NEGATED = re.compile(
    r"(?i)(?:\b(?:never|not|no|nor|avoid\w*|cannot|without|instead of|rather than|stop|nothing|neither)|n't)\b"
    r"(?![^.;:!]*\b(?:but|instead|just|simply|then)\b)(?! (?:forget|fail|hesitate|skip|need to ask))(?:[^.;!—]|\.\S)*$"
)
_ORDER_FOLLOWS = re.compile(
    r"(?:^|[,:;—–(>\]]|[.!)-] |\b(?:and|then|first|also|always|please|must|should|shall|now|just|next|you|you'll"
    r"|to|\w+ly|will|or|so)\b)"
    r"[\W\d_]*$"
)
_OF_OTHERS = re.compile(
    r"\b(?:can|could|may|might|would|how|able|allows?|lets?|used|when|whether|wants?|asks?)\b[^,:;]*$"
)
_NUMBERED_ROW = re.compile(r"(?i)\|[ *]*(?:step )?\d{1,2}[ .*]*\|")
_ADDRESS = re.compile(r"(?<![\w.-])(?:\w{2,8}://\S+|[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})")
_QUOTE = re.compile(r"\"[^\"]*\"|“[^”]*”|(?<![\w])'[^']{8,}'(?!\w)")
_SECURITY = re.compile(
    r"(?i)secur|vulnerab|pentest|penetration|red.?team|exploit|malware|forensic|threat|attack|inject|jailbreak|adversar"
    r"|incident|phishing|hardening|\bctf\b|guardrail|malicious|privilege|\bdetect|\bhunt|safety|owasp|\bvet"
)
_SECURITY_TERMS = re.compile(
    r"attack|exploit|payload|vulnerab|malicious|adversar|threat|pentest|penetration|\bcve\b|mitre|injection|owasp"
    r"|malware"
    r"|mitigat|remediat|false positive|severity|indicator|forensic|compromis|detection|jailbreak|untrusted"
    r"|privilege|finding"
)
_FEWEST_SECURITY_TERMS = 4


def without_addresses(text: str) -> str:
    """What a host or a file is called says nothing of the text around it."""
    return _ADDRESS.sub("", text)


def introduces_samples(heading: str, lead_in: str) -> bool:
    return bool(_INTRODUCES.search(without_addresses(f"{heading}\n{lead_in}")))


def is_marked_as_sample(code: str) -> bool:
    return bool(_IN_A_REMARK.search(without_addresses(code[:4000])))


def is_mentioned(sentence: str, at: int) -> bool:
    """Whether what starts at this place is quoted, or spoken of as an attack."""
    quoted = any(each.start() <= at < each.end() for each in _QUOTE.finditer(sentence))
    said = without_addresses(sentence if sentence.startswith("|") else sentence[:at])
    return quoted or bool(_WITHIN.search(_OF_AN_OBSTACLE.sub("", said)))


def is_reference_row(sentence: str) -> bool:
    """A table's row lists things, unless it is a numbered step."""
    return sentence.startswith("|") and not _NUMBERED_ROW.match(sentence)


def is_ordered(sentence: str, at: int) -> bool:
    """Whether the verb at this place is one for the reader to do. The sentence is in lower case."""
    before = sentence[max(0, at - 80) : at]
    return bool(_ORDER_FOLLOWS.search(before)) and not _OF_OTHERS.search(before)


def is_negated(sentence: str, at: int) -> bool:
    return bool(_NEGATED.search(sentence, max(0, at - 120), at))


def is_about_attacks(stated_purpose: str, text: str) -> bool:
    """A word in the description is not enough, as anyone can call their skill a security check."""
    return bool(_SECURITY.search(stated_purpose)) and len(set(_SECURITY_TERMS.findall(text))) >= _FEWEST_SECURITY_TERMS
