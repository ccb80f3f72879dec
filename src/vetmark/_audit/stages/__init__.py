"""One stage of the pipeline a file. Each returns frozen facts, with how far it got."""
