"""What lies in the sandbox so that tools have something to work on."""
