"""An MCP client that keeps what a server sends as it was sent."""
