"""Follows a config's command through its launchers to what would really run. Nothing is executed."""
