"""What both a config's entry and an image's command can say to a JavaScript runtime."""

PRELOAD_FLAGS = ("-r", "--require", "--import", "--loader", "--experimental-loader", "--preload")
"""Each names code that runs before the script."""
