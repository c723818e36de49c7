"""Any sequence of edits leaves the server's text equal to the editor's."""

import random
import re

import pytest
from lsprotocol import converters, types

from pacenote.completion.next_edit.history import EditHistory
from pacenote.lsp.client import ClientState
from pacenote.lsp.documents import DocumentHandlers
from pacenote.lsp.loader import BackendLoader
from pacenote.status import StatusBoard
from pacenote.workspace.document import Dialect, Document
from pacenote.workspace.workspace import Workspace

BITS = [
    "a",
    "bc",
    " ",
    "\n",
    "\n",
    "\r\n",
    "\r",
    "\f",
    "\v",
    "\x85",
    "\u2028",
    "\u2029",
    "é",
    "e\u0301",
    "語",
    "🎉",
    "\ufeff",
]
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def position_in(text, offset, encoding, breaks):
    lines = re.split(breaks, text[:offset])
    codec, width = CODECS[encoding]
    return {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // width}


@pytest.mark.parametrize("neovim", [False, True])
@pytest.mark.parametrize("encoding", CODECS)
def test_random_edits(encoding, neovim):
    workspace, structure = Workspace(), converters.get_converter().structure
    client = ClientState(Dialect(encoding, carriage_return_is_text=neovim))
    loader = BackendLoader(workspace, client, EditHistory(), StatusBoard(print, print), print)
    documents = DocumentHandlers(workspace, client, loader)
    breaks = r"\n" if neovim else r"\r\n|\r|\n"
    for seed in range(60):
        rng = random.Random(seed)
        text = "".join(rng.choices(BITS, k=20)) + "\n"
        item = {"uri": "untitled:1", "languageId": "c", "version": 0, "text": text}
        documents.did_open(structure({"textDocument": item}, types.DidOpenTextDocumentParams))
        for version in range(40):
            changes = []
            for _ in range(rng.randint(1, 3)):
                offsets = [n for n in range(len(text) + 1) if neovim or text[max(n - 1, 0) : n + 1] != "\r\n" or not n]
                start = rng.choice(offsets)
                end = rng.choice([n for n in offsets if start <= n <= start + 6])
                new = "".join(rng.choices(BITS, k=rng.randrange(4)))
                span = {
                    "start": position_in(text, start, encoding, breaks),
                    "end": position_in(text, end, encoding, breaks),
                }
                changes.append({"range": span, "text": new})
                text = text[:start] + new + text[end:]
            params = {"textDocument": {"uri": "untitled:1", "version": version}, "contentChanges": changes}
            documents.did_change(structure(params, types.DidChangeTextDocumentParams))
            document = workspace.documents["untitled:1"]
            assert document.text == text, seed
            assert all(0 <= row < len(document.lines) for row in document.edited_rows), seed


@pytest.mark.parametrize(
    ("position", "expected"), [((0, 99), "a🎉!\r\nb"), ((9, 0), "a🎉\r\nb!"), ((0, 2), "a!🎉\r\nb")]
)
def test_a_position_that_is_not_in_the_text_moves_back_to_one_that_is(position, expected):
    document = Document("untitled:1", None, "a🎉\r\nb", "", Dialect("utf-16"))
    document.replace(position, position, "!")
    assert document.text == expected
