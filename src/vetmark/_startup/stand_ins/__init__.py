"""What takes the place of the world that a server expects: services, replies, programs, and hooks that watch them."""
