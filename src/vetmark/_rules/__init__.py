"""A rule is a pure function from facts to claims. Each family lists its own in `RULES`."""
