"""A rule is one file in its family's folder: a `RULE`, and pure `check` functions from facts to claims."""
