"""Rules on what the model reads, and on the fields that a client acts on."""
