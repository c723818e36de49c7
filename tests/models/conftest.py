import pytest

from pacenote.config.schema import ModelSettings
from pacenote.models import chat_model
from pacenote.models.providers import connect


@pytest.fixture
async def chat_with(model, monkeypatch):
    """Gives a chat model on the scripted server. It tries twice, with no pause."""
    monkeypatch.setattr(chat_model, "PAUSES", (0,))
    made = []

    def make(provider, **more):
        settings = ModelSettings(**{"provider": provider, "url": model.url, "name": "m"} | more)
        made.append(chat_model.ChatModel("m", settings, connect(settings, print)))
        return made[-1]

    yield make
    for each in made:
        await each.close()
