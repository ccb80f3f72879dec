"""Fetches, unpacks and installs releases, and looks up their advisories, running none of their code."""
