"""What Vetmark knows of each MCP client, one TOML file a client."""
