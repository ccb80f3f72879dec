"""Rules on what tools can do."""
