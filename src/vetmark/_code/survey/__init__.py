"""Answers questions about any place in any file, whether or not a handler reaches it.

The solver runs forwards from what a package starts. Hostile code may sit anywhere, so the survey starts at a word in
the text, lowers only the function around it, and works backwards through the IR.
"""
