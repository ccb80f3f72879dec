"""The pipeline: resolve the target, collect facts, apply rules, try to prove, report."""
