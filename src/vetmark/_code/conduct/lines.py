"""Runs the engine on one line of a config, which comes with no release."""

from pathlib import Path

from vetmark._code.conduct.query import Conduct
from vetmark._code.conduct.shipped import Shipped
from vetmark._code.program import Program
from vetmark._code.stack import on_deep_stack


def hosts_of_code_run_by(line: str) -> list[str]:
    """The line is a shell's, or what follows `python -c` or `node -e`. A host that it does not name is empty."""
    conduct = Conduct(shipped := Shipped(Program(Path(), []), ()), ())
    shipped.files += [shipped.embed(language, line, ("", 1)) for language in ("python", "javascript") if "(" in line]

    def run() -> None:
        conduct.shell.run(shipped.embed("shell", line, ("", 1)))
        conduct.run()

    on_deep_stack(run)
    return list(dict.fromkeys(each.subject for each in conduct.execution.foreign if each.kind != "decoded"))
