"""Puts what an editor's chat shows into the stored format."""

from pacenote.chat.stored import StoredEntry
from pacenote.lsp.chat.transcript import Transcript, TranscriptEntry

# Stored below an entry that has one of these actions, since the action itself ends with the server.
LAPSED = {
    "accept": "No longer on offer. Ask again.",
    "acceptAll": "No longer on offer.",
    "allow": "Not answered.",
    "start": "Not started. /agent drafts a new brief.",
}


def stored_entries(transcript: Transcript) -> dict[str, StoredEntry]:
    def stored(entry: TranscriptEntry) -> StoredEntry:
        notes = [f"*{LAPSED[action.name]}*" for action in entry.actions if action.name in LAPSED]
        return StoredEntry(entry.author, "\n\n".join([entry.text, *notes]))

    return {entry.key: kept for entry in transcript.entries if (kept := stored(entry)).markdown}
