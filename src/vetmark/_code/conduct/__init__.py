"""What the code of a release does besides answering calls: facts for the rules on malicious code.

Hostile code may sit anywhere, so a sweep starts at telling words in the text and runs the functions around them.
"""
