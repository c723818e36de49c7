"""Brings a stored chat back into an editor, and says what has changed since."""

from contextlib import suppress
from pathlib import Path

from pacenote import inert
from pacenote.agent.trajectory import RUN_NAME, Trajectory
from pacenote.chat.proposal import Proposal
from pacenote.chat.reopening import FoundAgain, find_again
from pacenote.chat.stored import USER, StoredChat, StoredEdit, StoredSelection
from pacenote.errors import ActionError, PacenoteError
from pacenote.lsp.chat.editor import EditorBuffer, LspEditor
from pacenote.lsp.chat.frontend import EditorFrontend
from pacenote.lsp.chat.storing import stored_entries
from pacenote.lsp.chat.transcript import TranscriptEntry


def run_of(chat: StoredChat) -> Trajectory | None:
    """Reads the agent's run that the chat ended on, if that is still on record."""
    with suppress(ActionError):
        if RUN_NAME.fullmatch(chat.run):
            return Trajectory.find(chat.run, Path(chat.root))
    return None


def restore(frontend: EditorFrontend, chat: StoredChat, trajectory: Trajectory | None, editor: LspEditor) -> None:
    transcript, controller, proposal = frontend.transcript, frontend.controller, None
    transcript.entries += [TranscriptEntry(each.author, each.markdown, key=key) for key, each in chat.entries.items()]
    controller.conversation.restore(chat.turns)
    if chat.run and trajectory is None:
        transcript.warn("The agent's run is no longer on record, so a plain message goes to chat.")
    if at := chat.selection:
        files = controller.conversation.files
        try:
            if reason := files.why_excluded(files.root / at.name):
                trajectory = None  # its brief quotes the file
                transcript.warn(f"{at.name} is now excluded: {reason}. The chat goes on without what was said of it.")
            else:
                proposal = _restore_selection(frontend, at, EditorBuffer(editor, at.uri, files, at.name))
        except PacenoteError as error:
            transcript.warn(f"{error} The chat goes on without its selection.")
    controller.restore(proposal, trajectory)
    frontend.keeper.start_from(stored_entries(transcript))
    for text in chat.queued:  # shown and not sent, since to open a chat must not start any work
        transcript.add(inert.markdown(text), author=USER)
        transcript.warn("That was not sent, since the chat ended first.")


def _restore_selection(frontend: EditorFrontend, stored: StoredSelection, buffer: EditorBuffer) -> Proposal | None:
    found, edit = find_again(stored, buffer, buffer.files), stored.edit
    frontend.controller.conversation.selection = found.selection
    if edit and found.proposal:
        entries = {entry.key: entry for entry in frontend.transcript.entries}
        keys = dict.fromkeys([*(hunk.entry for hunk in found.hunks), edit.summary])
        frontend.show_proposal(found.proposal, [entries.get(key) or frontend.transcript.add("") for key in keys])
    if edit and _has_lost_a_hunk(edit, found):
        cause = f"{edit.new_file} exists by now, or is excluded" if edit.new_file else "Its lines have changed since"
        frontend.transcript.warn(f"A hunk can no longer be accepted. {cause}.")
    elif found.has_changed:
        frontend.transcript.warn("The selected lines have changed since. The model gets them as they are now.")
    return found.proposal


def _has_lost_a_hunk(edit: StoredEdit, found: FoundAgain) -> bool:
    were_open = {hunk.entry for hunk in edit.hunks if not (hunk.is_rejected or hunk.place.is_applied)}
    return not were_open <= {hunk.entry for hunk in found.hunks}
