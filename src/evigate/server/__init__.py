"""The HTTP service, its web page, and the workers behind it."""
