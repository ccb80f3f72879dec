"""Judges a server's entry in a config."""

from vetmark._audit.job import Job
from vetmark._audit.stage import Facts
from vetmark._rules.registry import apply_rules


def judge_entry(job: Job) -> Facts:
    return Facts(claims=tuple(apply_rules("config", job.configured)) if job.configured else ())
