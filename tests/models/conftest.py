import os
import re

import pytest

from planloom.models import retries
from tests.models.dialects import DIALECTS
from tests.models.peer import Peer

PROVIDERS_SETTINGS = re.compile(r"(AWS|OPENAI|ANTHROPIC|GOOGLE|AZURE|OLLAMA)_|\w+_PROXY$")


@pytest.fixture(autouse=True)
def quick_and_local(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.002)
    for name in list(os.environ):
        if PROVIDERS_SETTINGS.match(name.upper()):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(params=DIALECTS)
async def peer(request):
    """Each wire format in turn, and so both adapters."""
    async with Peer(request.param) as each:
        yield each


@pytest.fixture
async def chat():
    """The OpenAI-compatible adapter, for what only such servers do."""
    async with Peer("compatible") as one:
        yield one
