"""Container images: getting one, unpacking its layers, and finding the server among its files."""
