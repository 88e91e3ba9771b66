from tests.models.conftest import chat, peer, quick_and_local

__all__ = ["chat", "peer", "quick_and_local"]
