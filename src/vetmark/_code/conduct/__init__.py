"""What the code of a release does besides answering calls: facts for the rules on malicious code."""
