"""A run's records as lines for people, live or read back."""

from pacenote import inert
from pacenote.agent.events import (
    AgentEvent,
    Answered,
    Calling,
    Decided,
    Ended,
    Noticed,
    Observed,
    Prompted,
    Redone,
    Undone,
)
from pacenote.agent.history import shortened
from pacenote.agent.report import HEADINGS

LONGEST_OUTCOME, LONGEST_OUTPUT = 160, 2000
DECISIONS = {"yes": "Allowed", "always": "Allowed for the run", "no": "Refused", "nobody": "Nobody was there to ask"}


def outcome_of(step: Observed) -> str:
    lines = (step.for_user or step.output).split("\n")
    if step.title.startswith(("run ", "job ")) and lines[-1].startswith("["):
        return lines[-1].strip("[]")
    return lines[0][:LONGEST_OUTCOME] if len(lines) == 1 or not step.ok else f"{len(lines)} lines"


def line_of(step: Calling | Observed) -> str:
    """Writes a step as an item of a list, in inert Markdown."""
    if isinstance(step, Calling):
        return f"- … {inert.literal(step.title)}"
    is_told = not step.ok or step.title.startswith(("run ", "job "))
    return f"- {'✓' if step.ok else '✗'} {inert.literal(step.title)}" + f": {inert.literal(outcome_of(step))}" * is_told


def told(event: AgentEvent) -> str:
    """Writes an event in inert Markdown, or returns "" for one that the report covers."""
    match event:
        case Prompted(text, model):
            return f"## {'Task' if text else 'Resumed'}, with {inert.literal(model)}\n\n{inert.markdown(text)}"
        case Answered(text, calls) if calls:
            return inert.markdown(text)
        case Decided(question, decision):
            return f"{inert.markdown(question)} *{DECISIONS[decision]}.*"
        case Observed(for_user=for_user) if for_user:
            return line_of(event).removeprefix("- ")
        case Observed(output=output):
            return f"{line_of(event).removeprefix('- ')}\n\n{inert.code(shortened(output, LONGEST_OUTPUT))}"
        case Noticed(text):
            return inert.markdown(text)
        case Ended(outcome, _, seconds):
            return f"*{HEADINGS[outcome]} after {seconds:.0f} s.*"
        case Undone(path):
            return f"*Undone:* {inert.literal(path)}"
        case Redone(path):
            return f"*Redone:* {inert.literal(path)}"
    return ""
