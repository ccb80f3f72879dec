"""Programs that build a sandbox from within. They run outside Vetmark's environment: standard library only."""
