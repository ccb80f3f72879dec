"""Pinning a configuration, approving it, and noticing when it drifts."""
