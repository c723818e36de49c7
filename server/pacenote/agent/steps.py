"""A run's records as lines for people, live or read back."""

from pacenote import inert
from pacenote.agent.events import (
    AgentEvent,
    Answered,
    Calling,
    Decided,
    Ended,
    Listed,
    Noticed,
    Observed,
    Printing,
    Prompted,
    Redone,
    Steered,
    Summarised,
    Undone,
)
from pacenote.agent.history import shortened
from pacenote.agent.report import HEADINGS
from pacenote.agent.todos import checklist

LONGEST_OUTCOME, LONGEST_OUTPUT, TAIL_LINES = 160, 2000, 8
SUMMARISED = "Earlier turns were summarised, to make room."
DECISIONS = {"yes": "Allowed", "always": "Allowed for the run", "no": "Refused", "nobody": "Nobody was there to ask"}


def outcome_of(step: Observed) -> str:
    lines = (step.for_user or step.output).split("\n")
    if _is_a_command(step) and lines[-1].startswith("["):
        return lines[-1].strip("[]")
    is_told_first = len(lines) == 1 or not step.ok or step.title.startswith(("edit_file ", "write_file "))
    return lines[0][:LONGEST_OUTCOME] if is_told_first else f"{len(lines)} lines"


def tail_of(event: Printing | Observed) -> list[str]:
    """The last lines that a command has printed, as a terminal would leave them. They are inert."""
    if isinstance(event, Observed) and (event.for_user or not _is_a_command(event)):
        return []
    output = event.text if isinstance(event, Printing) else event.output.rpartition("\n")[0]
    lines = (line.rstrip().rpartition("\r")[2] for line in output.rstrip().split("\n")[-TAIL_LINES:])
    return [inert.plain(line[:LONGEST_OUTCOME]) for line in lines] if output.strip() else []


def line_of(step: Calling | Observed) -> str:
    """Writes a step as an item of a list, in inert Markdown."""
    if isinstance(step, Calling):
        return f"- … {inert.literal(step.title)}"
    is_told = not step.ok or _is_a_command(step)
    return f"- {'✓' if step.ok else '✗'} {inert.literal(step.title)}" + f": {inert.literal(outcome_of(step))}" * is_told


def told(event: AgentEvent) -> str:
    """Writes an event in inert Markdown, or returns "" for one that the report covers."""
    match event:
        case Prompted(text, model):
            return f"## {'Task' if text else 'Resumed'}, with {inert.literal(model)}\n\n{inert.markdown(text)}"
        case Steered(text):
            return f"**You:** {inert.markdown(text)}"
        case Listed(todos):
            return inert.code(checklist(todos))
        case Summarised(text):
            return f"*{SUMMARISED}*\n\n{inert.code(text)}"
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


def is_todo(step: Calling | Observed) -> bool:
    """The list itself is drawn in place of such a step."""
    return step.title == "todo" and (isinstance(step, Calling) or step.ok)


def _is_a_command(step: Observed) -> bool:
    return step.title.startswith(("run ", "job "))
