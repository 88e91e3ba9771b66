"""The HTTP server, and the protocols that other programs speak."""

from planloom.server.app import create_app

__all__ = ["create_app"]
