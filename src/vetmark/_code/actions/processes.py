"""Actions on started programs."""

from vetmark._code.solver.use import Use, action


@action("own-member")
def _own_member(use: Use) -> None:
    """The member that `value` names is the result's own, as a child's `stdin` is, and not what was passed as it."""
    given = use.invocation.keywords
    use.invocation.keywords = {name: each for name, each in given.items() if name != use.summary.value}
