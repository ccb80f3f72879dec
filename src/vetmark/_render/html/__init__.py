"""Self-contained pages that make no outside request."""
