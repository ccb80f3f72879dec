"""Finds the text in a surface, and reads it as a model would: whole, and through any disguise."""
