"""How a server sets its transport up: facts for the transport rules."""
