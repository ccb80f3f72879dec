"""The errors that Vetmark raises. Each message names the cause, for a person to read."""

__all__ = ["InputError", "TrustError", "VetmarkError"]


class VetmarkError(Exception):
    """The base of every error that Vetmark raises on purpose."""


class InputError(VetmarkError):
    """A target, file or option cannot be read or used. The command line exits with 2."""


class TrustError(VetmarkError):
    """A trust trail does not hold, or does not vouch for the server. The command line exits with 1."""
