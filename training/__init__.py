"""Fits the sentence classifier. See docs/development.md."""
