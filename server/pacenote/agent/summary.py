"""Has the model summarise a run's first turns."""

from contextlib import suppress

from pacenote.agent.events import Record, Summarised
from pacenote.agent.history import SUMMARY_SHARE, MessageHistory
from pacenote.agent.untrusted import marked, sendable, spoken
from pacenote.errors import PromptTooLongError
from pacenote.models.base import ChatRequest, Message
from pacenote.models.chat_model import ChatModel
from pacenote.workspace.secrets import PROSE, mask

LONGEST_SUMMARY, LONGEST_TRANSCRIPT = 2000, 100_000  # tokens; characters


async def summarise(model: ChatModel, history: MessageHistory, records: list[Record], turns: int) -> Summarised:
    """If the model gives none, the turns themselves are cut down to a summary's length."""
    tokens, templates = min(int(SUMMARY_SHARE * model.window * 0.6), LONGEST_SUMMARY), history.templates
    transcript = history.transcript(records, turns, min(2 * model.window, LONGEST_TRANSCRIPT))
    asked = Message("user", sendable(marked(transcript, templates)))
    with suppress(PromptTooLongError):
        reply = await model.reply(ChatRequest(templates.render("agent/summarise"), (asked,), tokens))
        text = mask(spoken(reply.text).strip(), PROSE)
        return Summarised(text or history.transcript(records, turns, 3 * tokens), turns, reply.spent)
    return Summarised(history.transcript(records, turns, 3 * tokens), turns, model.take_spent())
