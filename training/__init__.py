"""Fits the sentence classifier. See docs/poisoning.md."""
