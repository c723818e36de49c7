"""Makes text that is not the user's safe to put in a prompt."""

import re

from pacenote.inert import JOINER
from pacenote.models.formats import defuse, undefused
from pacenote.templates import Templates

OUR_TAG = re.compile(r"(?<=<.)(?=ntrusted|untrusted)", re.IGNORECASE)
CALL_MARKUP = re.compile(
    r"</?(?:tool(?:_call|_response)?|function_(?:call|result))s?>|</?(?:function|invoke)(?:>|=| name=)"
    r"|\[/?TOOL_(?:CALL|RESULT)S\]"
)
THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)


def sendable(text: str) -> str:
    """Alters the text so that nothing in it can pass for a special token or a tool call."""
    return CALL_MARKUP.sub(
        lambda tag: tag[0][:2] + JOINER + tag[0][2:], defuse(text.encode(errors="replace").decode(), "chat")
    )


def marked(text: str, templates: Templates) -> str:
    """Wraps the text in tags that nothing in it can close."""
    return templates.render("agent/untrusted", text=OUR_TAG.sub(JOINER, text))


def spoken(text: str) -> str:
    """Returns a model's answer without its thoughts, and without any joiners that it copied from its prompt."""
    return undefused(THOUGHTS.sub("", text))
