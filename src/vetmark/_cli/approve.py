from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click
import msgspec

from vetmark._cli._audit_options import TargetCommand, audit_options, only_option
from vetmark._cli._lock_options import written_lock_option
from vetmark._cli._options import FILE, LOCK_FILE, target_argument
from vetmark._cli._output import at_a_terminal, emit, emit_json, exit_with, note, progress, show
from vetmark._cli._policy_options import policy_file_option
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import count, listed
from vetmark.errors import InputError
from vetmark.model._options import Options
from vetmark.model._policy import Policy

if TYPE_CHECKING:
    from vetmark._approval.approving import Pending
    from vetmark._approval.decision import Asked
    from vetmark._approval.extension_review import ExtensionReview
    from vetmark.model._lock import Decision
    from vetmark.model._review import Review


@click.command("approve", cls=TargetCommand)
@target_argument
@click.option("--questions", is_flag=True, help="Print what a person must answer, as JSON, and record nothing.")
@click.option(
    "--answers",
    "answers_file",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="{id: text}, in place of prompts.",
)
@click.option("--refuse", "refusal", metavar="REASON", help="Record a refusal.")
@click.option(
    "--revoke", "revocation", metavar="REASON", help="End the approvals of TARGET: a name, package or URL in the lock."
)
@click.option("--full", is_flag=True, help="Ask everything again, also after an upgrade.")
@click.option("--keep-earlier", is_flag=True, help="After an upgrade, the version before stays approved too.")
@click.option(
    "--allow-argument",
    "globs",
    metavar="GLOB",
    multiple=True,
    help="A path argument may be any path that, once resolved, matches.",
)
@click.option(
    "--allow-setting",
    "settings",
    metavar="NAME[=GLOB]",
    multiple=True,
    help="This variable or header may differ. The others are fixed.",
)
@click.option("--key", type=FILE, help="Sign with this key.  [default: yours from `trust keygen`, if there is one]")
@click.option("--by", metavar="NAME", help="The reviewer.  [default: your name in git, or your login]")
@click.option("--expires", metavar="DATE|DAYS", help="The last day that the approval holds.  [default: 180d]")
@written_lock_option
@policy_file_option
@only_option
@audit_options
def command(
    target: str,
    questions: bool,
    answers_file: Path | None,
    refusal: str | None,
    revocation: str | None,
    full: bool,
    keep_earlier: bool,
    globs: tuple[str, ...],
    settings: tuple[str, ...],
    key: Path | None,
    by: str | None,
    expires: str | None,
    lock: Path | None,
    policy: Policy,
    options: Options,
) -> None:
    """Review one server in seven steps, or a skill or plugin, and record the decision in the lock and in Markdown.

    The evidence answers what it can of a 17-line checklist, and you the rest. An unanswered line blocks approval, as
    do a no without an exception and a finding without a reason. With --run or --dynamic there is less to answer.

    Exits with 0 on approval, and with 1 on refusal or where approval is blocked.
    """
    from vetmark._approval import decision as decisions
    from vetmark._approval.answers import is_no, prompt_of, read_answers
    from vetmark._approval.approving import Terms, open_pending
    from vetmark._approval.lock_file import read_whole_if_any
    from vetmark._approval.review import with_trials
    from vetmark._audit.policy import in_force
    from vetmark.model._review import Review

    for flag, reason in (("--refuse", refusal), ("--revoke", revocation)):
        if reason is not None and not reason.strip():
            raise click.BadParameter("say why", param_hint=flag)
    lock, lock_was_named = lock or LOCK_FILE, lock is not None
    read_whole_if_any(lock)
    answers = read_answers(answers_file) if answers_file else {}
    if is_no(answers.get("decision", "")):
        refusal = refusal or answers["decision"]
    reviewer = (by or "").strip() or answers.get("reviewer") or decisions.current_user()
    if revocation:
        signer = decisions.signer_for(in_force(policy, []), key)
        for pin in decisions.revoke(target, revocation, reviewer, lock, signer):
            emit(one_line(f"revoked {pin.name} {pin.version or ''}") + "\n")
        note(f"It is in {lock}. A guard refuses it from its next start with that lock.")
        return
    with progress() as update:
        terms = Terms(lock, lock_was_named, reviewer, answers, expires, globs, settings, full)
        try:
            pending = open_pending(target, options, policy, terms, update)
        except InputError as error:
            if refusal is None or questions or not (release := decisions.release_named(target)):
                raise
            decisions.refuse_unseen(release, refusal, reviewer, lock, decisions.signer_for(in_force(policy, []), key))
            note(f"{error}. It is REFUSED by its name and version alone, in {lock}")
            exit_with("fail")
        review = pending.reviews[0]
        if not questions:
            signer = decisions.signer_for(pending.policy, key)
            review = with_trials(pending.server, review) if pending.server and isinstance(review, Review) else review
    if questions:
        emit_json({each.id: prompt_of(each) for each in review.questions if each.is_open})
        return

    in_person = not answers_file and refusal is None and at_a_terminal()
    if in_person:
        refusal = _in_person(review, pending, answers, lock)
    if strays := sorted(answers.keys() - {each.id for each in review.questions} - {"decision", "reviewer"}):
        note(f"No question has the id {listed(strays, 5)}.")
    if refusal is None and decisions.blockers(review, answers):
        _blocked(review, answers)
    for each in (review, *pending.reviews[1:]):
        decision = decisions.decide(each, answers, reviewer, pending.until, refusal)
        decision = decision if refusal else msgspec.structs.replace(decision, allowed=pending.allowed)
        markdown, decided = _record_of(each, decision), msgspec.structs.replace(each.pin, decision=decision)
        path = decisions.record(decided, markdown, lock, pending.policy, signer, keep_earlier)
        if not in_person:
            emit(markdown)
    for clause in decision.allowed.clauses:
        note(f"Allowed: {clause}.")
    if pending.left_out:
        note(f"It also holds {count(pending.left_out, 'extension')}, which --only extensions reviews.")
    holds = f" until {decision.expires}" if decision.expires else ""
    signed = f", signed by {signer.did}" if signer else ""
    note(f"{decision.outcome.upper()} by {reviewer}{holds}{signed}. It is in {lock}, and the record is {path}")
    exit_with("pass" if decision.outcome == "approved" else "fail")


def _record_of(review: "Review | ExtensionReview", decision: "Decision") -> str:
    from vetmark._render.approval_record import approval_record
    from vetmark._render.extension_review import extension_record
    from vetmark.model._review import Review

    if isinstance(review, Review):
        return approval_record(review, decision)
    return extension_record(review.report, review.pin, decision, review.questions)


def _in_person(review: "Asked", pending: "Pending", answers: dict[str, str], lock: Path) -> str | None:
    """The reason for a refusal, or None for an approval. Exits where the reviewer decides neither."""
    from vetmark._approval.decision import keep_answers
    from vetmark._cli._interview import ask, conclude, interview
    from vetmark._render.extension_review import render_for_review
    from vetmark.model._review import Review

    decided = False
    try:
        if isinstance(review, Review):
            interview(review, answers)
        else:
            show(
                render_for_review(
                    [(each.report, each.pin, each.changes) for each in pending.reviews if not isinstance(each, Review)]
                )
            )
            ask(review.questions, answers)
        decided, refusal = conclude(review, answers)
    finally:
        if not decided and any(answers.values()):
            path = keep_answers(review, answers, lock)
            note(f"No decision was recorded. Complete {path}, and give it to --answers.")
    if not decided:
        exit_with("fail")
    return refusal


def _blocked(review: "Asked", answers: dict[str, str]) -> NoReturn:
    from vetmark._approval.decision import blockers

    still_open = blockers(review, answers)
    rows = [f"BLOCKED  {count(len(still_open), 'line')} open for {one_line(review.pin.name)}; nothing was recorded"]
    for question, line in still_open:
        lacks = "needs a reason" if question.needs == "reason" else "unanswered"
        cause = "no, with no exception" if line.status == "no" else lacks
        rows.append(f"  {question.id}: {cause}. " + one_line(f"{question.title}. {question.evidence}", 300))
    emit("\n".join(rows) + "\n")
    note("Answer in a terminal, or with --answers FILE; --questions prints the ids. --refuse records a refusal.")
    exit_with("fail")
