"""Rules on a release and its dependencies."""
