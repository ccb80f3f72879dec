"""A proxy between an MCP client and its servers, which enforces the lock and asks for consent."""
