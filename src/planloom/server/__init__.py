"""The HTTP server, and the protocols that other programs speak."""
