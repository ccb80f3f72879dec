"""A table of harms, for prose and code alike: what is done, to which asset, with which signs of bad faith."""
