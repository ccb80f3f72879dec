"""Actions on started programs."""

import shlex

from msgspec.structs import replace

from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.joins import text_of
from vetmark._code.solver.knowledge import lacks, quoted, safe_for
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import HOLE, Const, Data, Value, taints_of


@action("quote-word", pure=True)
def _quote_word(use: Use) -> Value:
    """For a shell. A value that stands alone in its word may be left bare."""
    if isinstance(use[0], Const):
        return Const(shlex.quote(str(use[0].value)))
    text, taints = text_of(use[0]), []
    for taint in taints_of(use[0]):
        before = taint.before and shlex.quote(taint.before + HOLE)[:-2]
        gives = lacks("'") if before else safe_for("shell")
        taints.append(replace(taint, before=before, known=quoted(taint.known, gives)))
    made = Data(tuple(taints), text if text == HOLE else shlex.quote(text))
    return use.machine.noted(made, use.site, f"passed through {use.invocation.name}")


@action("quote-words")
def _quote_words(use: Use) -> Value:
    words = [use.then("quote-word", each) for each in spread_items(use.machine, use[0])[0]]
    return use.then("join", use.items(words, True), Const(" "))


@action("own-member")
def _own_member(use: Use) -> None:
    """The member that `value` names is the result's own, as a child's `stdin` is, and not what was passed as it."""
    given = use.invocation.keywords
    use.invocation.keywords = {name: each for name, each in given.items() if name != use.summary.value}
