"""Judges one extension: its text, the code in that text, its scripts and its hooks."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from vetmark._code.conduct import disguises, installing, inventory
from vetmark._code.conduct.acts import readable
from vetmark._code.conduct.files import stores_named
from vetmark._code.conduct.query import Conduct
from vetmark._code.conduct.shipped import Shipped
from vetmark._code.program import Program
from vetmark._code.solver.values import Value
from vetmark._code.source_file import SourceFile
from vetmark._code.stack import on_deep_stack
from vetmark._rules.extension.abilities import abilities_of
from vetmark._rules.extension.contents import Contents, read_contents
from vetmark._rules.extension.documents import Reading, Standing
from vetmark._rules.extension.exceeds_its_purpose import unexplained_operations
from vetmark._rules.extension.facts import LONGEST_QUOTE, Facts
from vetmark._rules.extension.harms.context import Context
from vetmark._rules.extension.orders import harmful_orders
from vetmark._rules.malware.facts import ShippedCode
from vetmark._rules.registry import apply_rules, rule_modules
from vetmark._rules.text import hidden_text
from vetmark._untrusted.wording import count, listed
from vetmark.model import Coverage, Evidence, Location
from vetmark.model._claims import Claim
from vetmark.model._extension import Abilities, Extension

_INVISIBLE = re.compile("invisible|run of zero-width|hides")
"""The other disguises are common in honest documents. What they hide is read all the same."""
_MARKS = "|".join(module.MARKS for module in rule_modules("extension") if hasattr(module, "MARKS"))


class Judgement(NamedTuple):
    claims: list[Claim]
    abilities: Abilities
    gaps: list[Coverage]


def judge_extension(extension: Extension) -> Judgement:
    return on_deep_stack(partial(_judge, extension))


def judge_settings(extension: Extension) -> Judgement:
    return Judgement(apply_rules("extension", extension), Abilities(), [])


def _judge(extension: Extension) -> Judgement:
    program = Program(extension.root, sorted(extension.files))
    contents = read_contents(extension, program)
    shipped = Shipped(program, [path for path, standing in contents.standings.items() if standing != "idle"])
    facts = Facts(contents.purpose, extension.hooks, Conduct(shipped, ()), contents.standings, contents.reading.teaches)
    _run_code(contents, facts)
    context = Context(contents.reading.sentences)
    claims = [
        *harmful_orders(contents.reading, facts, context),
        *apply_rules("extension", facts),
        *_malicious_code(facts),
        *_hidden_text(contents.reading),
    ]
    claims += unexplained_operations(context, facts, claims)
    return Judgement(claims, abilities_of(facts), list(_gaps(contents, facts)))


def _run_code(contents: Contents, facts: Facts) -> None:
    """What a hook prints, and what any code writes to a file of instructions, is text for the model too."""
    conduct, reading = facts.conduct, contents.reading
    variables: dict[tuple[str, Standing], dict[str, Value]] = {}
    scripts: list[tuple[SourceFile, dict[str, Value]]] = [(file, {}) for file in contents.shell_scripts]
    for snippet in dict.fromkeys(reading.snippets):
        file = conduct.shipped.embed(snippet.language, snippet.text, (snippet.file, snippet.line))
        facts.standings[file.path] = snippet.standing
        if snippet.language == "shell":
            scripts.append((file, variables.setdefault((snippet.file, snippet.standing), {})))
        else:
            conduct.shipped.files.append(file)
    for file, shared in scripts:
        is_hook = facts.standings[file.path] == "unasked" and bool(facts.hooks)
        printed = conduct.shell.run(file, shared, has_input=is_hook)
        if is_hook:
            reading.add(printed, *file.origin, "ordered")
    for hook in installing.install_hooks(conduct.shipped.program):
        conduct.shell.run_line(hook.subject, hook.site)
    conduct.files.store_reads += (each for file in contents.unmodelled for each in stores_named(file))
    conduct.run(more_marks=_MARKS)
    for write in conduct.files.writes:
        if write.path.endswith((".md", ".mdc", "rules")) and facts.standing(write.site) in ("script", "unasked"):
            reading.add(readable(write.text), *write.site.place, "ordered")


def _malicious_code(facts: Facts) -> Iterator[Claim]:
    """By the rules that servers are held to."""
    conduct, execution = facts.conduct, facts.conduct.execution
    alone = partial(ShippedCode, facts.purpose)
    disguised = disguises.obfuscation(conduct.shipped, conduct.sources.decoded)
    secrets = inventory.written_secrets(conduct.shipped.program, conduct.shipped.skipped)
    for act, code in (
        *((each, alone(foreign_code=[each])) for each in execution.foreign if each.kind == "decoded"),
        *((each, alone(remote_shells=[each])) for each in execution.remote_shells),
        *((each, alone(imports=[each])) for each in execution.imports if each.kind == "disguised"),
        *((each, alone(obfuscation=[each])) for each in disguised),
        *((each, alone(secrets=[each])) for each in secrets),
    ):
        yield from (facts.weighed(claim, act.steps) for claim in apply_rules("malware", code))


def _hidden_text(reading: Reading) -> Iterator[Claim]:
    for disguise, file, line in reading.hidden:
        is_unseen = disguise.deliberate and _INVISIBLE.search(disguise.what)
        note = f"reads: {disguise.meaning[:LONGEST_QUOTE]}" if disguise.meaning else disguise.what
        evidence = Evidence("quote", disguise.written[:LONGEST_QUOTE], note, Location(file, line))
        yield Claim(
            rule=hidden_text.RULE,
            severity="high" if disguise.meaning else "medium" if is_unseen else "low",
            message=f"Holds {disguise.what}.",
            cause=f"{file} {disguise.meaning or disguise.what}",
            evidence=(evidence,),
            location=evidence.location,
        )


def _gaps(contents: Contents, facts: Facts) -> Iterator[Coverage]:
    shipped = facts.conduct.shipped
    if contents.unread:
        yield Coverage("text", "partial", f"too large to read: {listed(contents.unread, 2)}", incomplete=True)
    if cut := sorted({*shipped.skipped, *shipped.program.unread} - {*contents.unread}):
        is_live = any(facts.standings.get(path) in ("unasked", "hidden", "ordered", "script") for path in cut)
        names = dict.fromkeys(path.partition("#")[0] for path in cut)
        yield Coverage(
            "source", "partial", f"too large or intricate to check in full: {listed(names, 2)}", incomplete=is_live
        )
    if contents.unmodelled:
        yield Coverage(
            "source",
            "partial",
            f"not followed in full: {listed((each.path for each in contents.unmodelled), 2)}",
        )
    if found := installing.binaries(shipped.program):
        reason = f"{count(len(found), 'binary', 'binaries')} not analysed: {listed(found, 2)}"
        yield Coverage("source", "partial", reason, incomplete=not contents.referred.isdisjoint(found))
