"""Results go to standard output or a file; progress goes to standard error."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from vetmark._untrusted.escape import one_line
from vetmark._untrusted.secrets import redact
from vetmark._untrusted.storage import write_atomically
from vetmark.model import Verdict
from vetmark.model._options import Progress

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

_EXIT_CODES = {"pass": 0, "fail": 1, "incomplete": 3}
_FILE_WIDTH = 120


def console() -> "Console":
    """It reads no text as markup."""
    from rich.console import Console

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _FILE_WIDTH)


def show(content: "RenderableType", path: Path | None = None) -> None:
    screen = console()
    if path:
        from rich.console import Console

        screen = Console(markup=False, emoji=False, highlight=False, width=_FILE_WIDTH, color_system=None)
    with screen.capture() as captured:
        screen.print(content)
    emit("".join(f"{row.rstrip(' ')}\n" for row in captured.get().splitlines()), path)


def emit(text: str, path: Path | None = None) -> None:
    if path:
        write_atomically(path, text.encode("utf-8", "backslashreplace"))
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A pipe usually ends in a file that says it is UTF-8, whatever the locale.
            sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
        sys.stdout.write(text)
        sys.stdout.flush()


def note(message: str) -> None:
    print(one_line(redact(message)), file=sys.stderr, flush=True)


@contextmanager
def progress() -> Iterator[Progress]:
    """A spinner on a terminal, and plain lines in a log."""
    if not sys.stderr.isatty():
        yield note
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Auditing") as status:

        def update(message: str) -> None:
            if message.endswith("\n"):
                status.console.print(Text(one_line(redact(message))), soft_wrap=True)
            else:
                status.update(Text(one_line(redact(message), 200)))

        yield update


def exit_with(verdict: Verdict) -> NoReturn:
    sys.exit(_EXIT_CODES[verdict.outcome])
