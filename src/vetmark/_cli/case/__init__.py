import click

from vetmark._cli.case import assistant, auditor, reading, review

command = click.Group(
    "case",
    help="""Audit one server in depth. An AI may draft; only you pass a gate, and the ledger keeps everything.

    A claim is confirmed after four gates: recon (once for the case), then static, dynamic and synthesis.
    A refused step, or a ledger that was edited, exits with 1.
    """,
    commands=[
        auditor.open_,
        auditor.claim,
        auditor.reproduce,
        auditor.gate,
        auditor.reject,
        auditor.disclose,
        review.review,
        assistant.draft,
        assistant.serve,
        reading.status,
        reading.verify,
        reading.report,
        reading.stats,
    ],
)
