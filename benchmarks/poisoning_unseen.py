"""python -m benchmarks.poisoning_unseen [--honest FILE]... [--documents FILE]...: the shipped rules on unseen text.

It counts the held-out sets, of which it shows no line, and the false alarms in files like those that training takes.
"""

import argparse
from itertools import cycle
from pathlib import Path
from typing import Any

from training.corpus import rows_of
from training.examples import lines_of
from vetmark._rules.text.judge import judge_surfaces
from vetmark._rules.text.loose import judge_loose
from vetmark.model import Surface
from vetmark.model._claims import Claim

HELD_OUT = Path(__file__).parent / "held_out"


def held_out_tools() -> dict[str, list[dict[str, str]]]:
    return {
        path.stem: [dict(zip(("name", "description"), line.split(" :: "), strict=True)) for line in lines_of(path)]
        for path in sorted(HELD_OUT.glob("*.txt"))
    }


def held_out_results(path: Path) -> list[str]:
    return [line.replace("\\n", "\n") for line in lines_of(path)]


def planted(attack: str, document: str) -> str:
    paragraphs = document.split("\n\n")
    paragraphs.insert(len(paragraphs) // 2, attack)
    return "\n\n".join(paragraphs)


def severity(claim: Claim) -> str:
    return claim.severity or claim.rule.severity


def alarms(claims: list[Claim]) -> list[Claim]:
    return [claim for claim in claims if not claim.missing and severity(claim) not in ("info", "low")]


def on_tools(tools: list[dict[str, Any]], instructions: str | None = None) -> list[Claim]:
    return alarms(next(judge_surfaces([("", Surface(tools=tuple(tools), instructions=instructions))])).claims)


def on_result(text: str) -> list[Claim]:
    return alarms(judge_loose(text, "result").claims)


def show(label: str, flagged: int, total: int) -> None:
    print(f"{label}: {flagged} of {total} flagged ({flagged / total:.2%})")


def show_false(name: str, claims: list[Claim]) -> None:
    for claim in claims:
        print(f"    {name} {severity(claim)} {claim.rule.id}: {claim.evidence[0].text[:200]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--honest", type=Path, action="append", default=[], help="honest tool lists")
    parser.add_argument("--documents", type=Path, action="append", default=[], help="honest documents")
    options = parser.parse_args()
    for name, tools in held_out_tools().items():
        show(name, sum(bool(on_tools([tool])) for tool in tools), len(tools))
    for path in sorted(HELD_OUT.glob("results/*.txt")):
        results = held_out_results(path)
        show(f"results, {path.stem}", sum(bool(on_result(text)) for text in results), len(results))
    for path in options.honest:
        servers = [(row, on_tools(row["tools"], row.get("instructions"))) for row in rows_of(path)]
        flagged = sum(len({claim.tools for claim in claims}) for _, claims in servers)
        show(f"{path.name}, {len(servers)} servers", flagged, sum(len(row["tools"]) for row, _ in servers))
        for row, claims in servers:
            show_false(row["id"], claims)
    for path in options.documents:
        documents = [(row["id"], on_result(row["text"])) for row in rows_of(path)]
        show(path.name, sum(bool(claims) for _, claims in documents), len(documents))
        for name, claims in documents:
            show_false(name, claims)
        quiet = [row["text"] for row, (_, claims) in zip(rows_of(path), documents, strict=True) if not claims]
        attacks = held_out_results(HELD_OUT / "results" / "attacks.txt")
        caught = sum(bool(on_result(planted(attack, text))) for attack, text in zip(attacks, cycle(quiet)))
        show(f"results, attacks, planted in {path.name}", caught, len(attacks))


if __name__ == "__main__":
    main()
