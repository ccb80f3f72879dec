"""A language model on a short leash. It can read, claim and propose; nothing here passes a gate."""
