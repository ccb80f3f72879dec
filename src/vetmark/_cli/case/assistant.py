"""The two forms of the assistant."""

import sys
from pathlib import Path
from typing import Literal

import click

from vetmark._cli._audit_options import TargetCommand, listing_options
from vetmark._cli._output import at_a_terminal, exit_with, note, show
from vetmark._cli.case.options import folder_option
from vetmark.errors import RefusedError
from vetmark.model._ledger import PHASES, Phase
from vetmark.model._options import Options


@click.command()
@click.argument("phase", type=click.Choice(PHASES))
@click.argument("name", metavar="[CLAIM]", required=False)
@folder_option
@click.option("--model", "model_name", metavar="ID", required=True, help="The model, as the endpoint names it.")
@click.option(
    "--api",
    type=click.Choice(["openai", "anthropic"]),
    default="openai",
    show_default=True,
    help="What the endpoint speaks.",
)
@click.option("--endpoint", metavar="URL", help="Such as http://127.0.0.1:8080/v1.  [default: the API's maker]")
@click.option("--budget", metavar="TOKENS", type=click.IntRange(1), default=200_000, show_default=True, help="In all.")
@click.option(
    "--context", metavar="TOKENS", type=click.IntRange(2000), default=32_000, show_default=True, help="For one request."
)
@click.option("--retries", type=click.IntRange(0, 10), default=2, show_default=True, help="For each request.")
@click.option(
    "--timeout",
    metavar="S",
    type=click.FloatRange(0, min_open=True),
    default=300,
    show_default=True,
    help="For an answer.",
)
@click.option("--yes", is_flag=True, help="Send to an endpoint on another machine without asking.")
def draft(
    phase: Phase,
    name: str | None,
    folder: Path,
    model_name: str,
    api: Literal["openai", "anthropic"],
    endpoint: str | None,
    budget: int,
    context: int,
    retries: int,
    timeout: float,
    yes: bool,
) -> None:
    """Let a model draft the surface, claims, proofs of concept or vectors. It establishes nothing.

    Its key is read from VETMARK_MODEL_KEY. Exits with 3 where a draft could not be had.
    """
    from vetmark._case.assistant.drafting import Drafting, subjects
    from vetmark._case.assistant.models import Model
    from vetmark._case.case import Case
    from vetmark._render.terminal import line

    case, model = Case(folder), Model(model_name, api, endpoint, retries, timeout)
    claims = subjects(case, phase, name)
    model.sdk()
    what = "the claims, with their cited code and their runs" if claims[0] else "its file names, and its source"
    note(f"This sends the tool list of {case.state.opened.name} and {what}, with secrets redacted, to {model.url}.")
    if not model.is_local and not yes and not (at_a_terminal() and click.confirm("Send it?")):
        raise RefusedError("nothing was sent; --yes allows it")
    drafting = Drafting(case, phase, model, budget, context, note)
    for went_to in drafting.run(claims):
        show(line(f"The answer went to {went_to}."))
    for failure in drafting.failures:
        note(f"Not drafted: {failure}")
    note(f"{drafting.spent:,} tokens were spent. Every prompt and answer is in the case.")
    exit_with("incomplete" if drafting.failures else "pass")


@click.command(cls=TargetCommand)
@folder_option
@click.option(
    "--model", metavar="ID", default="unnamed agent", help="The agent's model, for the log and the statistics."
)
@listing_options
def serve(folder: Path, model: str, options: Options) -> None:
    """Be an MCP server for your own coding agent: it can read, claim and run proofs of concept, but pass no gate."""
    from vetmark._case.assistant.serving import serve as answer
    from vetmark._case.case import Case

    for reply in answer(Case(folder), model, options, iter(lambda: sys.stdin.buffer.readline(2**16), b"")):
        sys.stdout.buffer.write(reply)
        sys.stdout.buffer.flush()
