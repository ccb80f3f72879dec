"""Rules on an HTTP server's authorization."""
