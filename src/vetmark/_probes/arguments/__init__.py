"""Builds valid arguments from a tool's schema, whatever its shape."""

from vetmark._probes.arguments.builder import Form, Slot, valid_arguments

__all__ = ["Form", "Slot", "valid_arguments"]
