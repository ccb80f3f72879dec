"""SARIF 2.1.0, within the subset and the limits that GitHub reads."""
