"""Rules on skills, commands, agents, rules files, hooks and plugins.

Each has a file in `wording/`, for the orders that it finds in text, or a `check`, for what it finds in code, or both.
"""
