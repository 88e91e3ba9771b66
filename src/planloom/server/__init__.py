"""The HTTP server, and the protocols that other programs speak."""

from planloom.errors import naming_extras

with naming_extras("The server", "server"):
    from planloom.server.app import create_app

__all__ = ["create_app"]
