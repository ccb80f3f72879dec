_LONGEST = 80


def short(name: str) -> str:
    """A server's name for something, cut to what a sentence can hold."""
    return name if len(name) <= _LONGEST else name[: _LONGEST - 1] + "…"
