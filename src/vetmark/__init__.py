"""Vetmark audits MCP servers."""

__version__ = "0.1.0"
