"""The 17 lines of a review: each is answered by the evidence, or put to a person."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import starmap

from vetmark._approval import drafts
from vetmark._approval.dependencies import release_day_remark
from vetmark._approval.floating import floating_specs
from vetmark._approval.pinning import Audited
from vetmark._approval.questions import SERVER_LINES, WHY_ANYWAY, Line, on_findings, question
from vetmark._rules.own_service import expected_hosts, under
from vetmark._untrusted.secret_names import is_secret_name
from vetmark._untrusted.wording import count, listed
from vetmark.model._coverage import Check
from vetmark.model._credentials import UNKNOWN, Credential
from vetmark.model._report import coverage_of
from vetmark.model._review import Question, flagged_text
from vetmark.model._subject import Image

_BY_HAND = ("read its tools for instructions", "grouped its tools", "named its irreversible tools")
_OF_ANY_CREDENTIAL = (
    "have you identified the narrowest scope of each",
    "do you accept the gap between what it is given and what it needs",
    "is none a person's admin token",
)
_NOT_RUN = "Vetmark did not watch it run."


_shown = partial(Line, "nothing")


def questions(now: Audited, credentials: Sequence[Credential], reviewer: str, expires: str) -> tuple[Question, ...]:
    lines = [*_tools(now), *_credentials(now, credentials), *_runtime(now), *_supply(now, expires)]
    lines += [
        Line(
            "text",
            "",
            "In two or three plain sentences: what is the worst that it could do?",
            drafts.blast_radius(now, credentials),
        ),
        Line("text", "", "What use is approved, in which configuration?", drafts.scope(now.pin)),
        Line("text", "", "Who answers for this server?", reviewer),
    ]
    return (*starmap(question, zip(SERVER_LINES, lines, strict=True)), *on_findings(now.server))


def _is_done(now: Audited, check: Check) -> bool:
    return coverage_of(now.server, check).status == "done"


def _tools(now: Audited) -> Iterator[Line]:
    server, tools = now.server, count(len(now.server.surface.tools), "tool")
    why = coverage_of(server, "tools").reason
    if not server.surface.tools:
        yield Line("reason", f"No tool list was obtained: {why}.", WHY_ANYWAY)
        yield from (Line("yes", "There is no list to judge.", f"Have you {task} yourself?") for task in _BY_HAND)
        return
    if now.pin.listed == "source":
        yield Line("yes", f"{tools}, read from source; --run lists them live.", "Is that all of its tools?")
    elif remark := release_day_remark(now.pin):
        yield Line("yes", f"{tools}, but {remark}.", "Will it run with those of its release date?")
    elif _is_done(now, "tools"):
        yield _shown(f"{tools}, {'listed live' if now.pin.listed == 'live' else 'from the saved list'}.")
    else:
        yield Line("yes", f"{tools}, and the list is incomplete: {why}.", "Have you seen the rest?")
    if flagged := flagged_text(server):
        rules = listed(dict.fromkeys(each.rule for each in flagged), 4)
        yield Line("yes", f"{count(len(flagged), 'passage')} flagged: {rules}.", "Have you read them, and the rest?")
    elif _is_done(now, "text"):
        yield _shown("The text rules read every string, and flagged none.")
    else:
        yield Line("yes", "The text rules did not read all of it.", "Have you read it all for instructions?")
    effects = [capability.effect for capability in server.capabilities.values()]
    yield _shown(", ".join(f"{effects.count(effect)} {effect}" for effect in ("read", "write", "execute")) + ".")
    yield _shown(f"{listed(name for name, each in server.capabilities.items() if each.irreversible) or 'None'}.")


def _credentials(now: Audited, rows: Sequence[Credential]) -> Iterator[Line]:
    names = listed((name for row in rows for name in row.names), 12)
    if _is_done(now, "source"):
        yield _shown(f"From its code and configuration: {names or 'none'}.")
    else:
        found = f"Its code was not read in full. Known: {names or 'none'}."
        yield Line("yes", found, "Are those all of its credentials, files and logins included?")
    if not rows and _is_done(now, "source"):
        yield from [_shown("Its code and configuration name no credential.")] * 3
        return
    if not rows:
        unseen = "No credential is known, but its code was not read in full."
        yield from (Line("yes", unseen, f"Does it use none, or {ask}?") for ask in _OF_ANY_CREDENTIAL)
        return
    least = "; ".join(f"{row.service}: {row.minimum}" for row in rows if row.minimum != UNKNOWN)
    if unknown := [row.names[0] for row in rows if UNKNOWN in row.minimum]:
        evidence = " ".join(filter(None, [least and f"{least}.", f"Not known in full for {listed(unknown, 6)}."]))
        yield Line("yes", evidence, "Have you identified the narrowest scope of each? Say what it is.")
    else:
        yield _shown(f"{least}.")
    gaps = "; ".join(f"{row.names[0]}: {row.gap}" for row in rows[:12])
    yield Line("yes", f"{gaps}.", "Do you accept the gap between what it is given and what it needs?")
    if personal := [row for row in rows if row.personal]:
        yield Line("reason", "; ".join(f"{row.service}: {row.asks_for}" for row in personal) + ".", WHY_ANYWAY)
    else:
        unseen = "A credential's rights cannot be seen offline."
        yield Line("yes", unseen, "Is each credential made for this server, and none a person's admin token?")


def _runtime(now: Audited) -> Iterator[Line]:
    runtime, options = now.server.runtime, now.dossier.options
    if runtime is None or now.pin.listed != "live":
        yield Line("yes", _NOT_RUN, "Was it exercised elsewhere, with made-up secrets only?")
        yield Line("yes", _NOT_RUN, "Were its destinations logged, and all expected?")
        yield Line("yes", _NOT_RUN, "Did every made-up secret stay where it belongs?")
        return
    called = "its tools were called" if options.dynamic else "no tool was called, which --dynamic does"
    ran = f"It ran in {runtime.sandbox} with {count(len(runtime.decoys), 'decoy')}; {called}."
    if given := list(filter(is_secret_name, options.env)):
        yield Line("yes", f"{ran} --env gave it {listed(given)}.", "Was that value made up?")
    else:
        yield _shown(ran)
    hosts = list(dict.fromkeys(each.host for each in runtime.egress))
    reached = f"It tried to reach {listed(hosts, 20) or 'no host'}."
    if all(under(host, expected_hosts(options)) for host in hosts) and _is_done(now, "runtime"):
        yield _shown(reached)
    else:
        partly = "" if _is_done(now, "runtime") else " The run was not watched in full."
        yield Line("yes", reached + partly, "Is that what you expect?")
    left = [each for each in runtime.decoys if each.verdict not in ("not-sent", "read")]
    fates = "; ".join(f"{each.name}: {each.verdict} {listed(each.hosts, 3)}".strip() for each in left[:12])
    if any(each.verdict == "leaked" for each in left):
        yield Line("reason", f"{fates}.", WHY_ANYWAY)
    elif any(each.verdict != "expected" for each in left):
        yield Line("yes", f"{fates}.", "Did each go only to its own service?")
    else:
        yield _shown(f"Each went only to its own service. {fates}." if left else "None was sent anywhere.")


def _supply(now: Audited, expires: str) -> Iterator[Line]:
    pin, source = now.pin, now.dossier.subject.source
    if specs := floating_specs(now.dossier):
        loose = f"The config lets {listed(specs)} change at any start; see `vetmark pin --fix`."
        yield Line("reason", loose, WHY_ANYWAY)
    elif pin.sha256 or isinstance(source, Image):
        version = source.reference if isinstance(source, Image) else pin.commit or pin.version
        yield _shown(f"{version}." if version else "Local code, pinned by its digest.")
    else:
        yield Line("yes", "Its code is out of Vetmark's reach.", "Is its version held fixed in some other way?")
    parts = [pin.sha256 and f"its code, sha256 {pin.sha256}", pin.tools and f"each of {count(len(pin.tools), 'tool')}"]
    if any(parts):
        yield _shown(f"Of {' and of '.join(part for part in parts if part)}.")
    else:
        yield Line("reason", "Neither its code nor its tools were obtained.", WHY_ANYWAY)
    yield Line("text", "", "When is it reviewed again?", f"When `vetmark check` fails, and by {expires}.")
