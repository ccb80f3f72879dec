"""Rules on where a tool's arguments go. Each names its `SINKS`, and one `check` grades the taint paths to them all."""
