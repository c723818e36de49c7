"""Edits buffers as a user would, and asks next edit's rules where that leads, with no server."""

from pathlib import Path

from pacenote.completion.next_edit.edit import applied
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.files import Files
from pacenote.completion.next_edit.history import EditHistory, key_of
from pacenote.completion.next_edit.offers import Offers
from pacenote.completion.next_edit.search import Search
from pacenote.context.index.corpus import EMPTY, Corpus
from pacenote.context.index.digest import digest
from pacenote.context.languages import identify
from pacenote.workspace.changes import shared_ends
from pacenote.workspace.document import Dialect, Document, Point

ROOT = Path("/project").resolve()


def renaming(stem):
    """Three files as users save them. The first defines `total`, and the others use it."""
    return {
        f"{stem}.py": "def total(prices):\n    return sum(prices)\n\n\nfree = total([])\n",
        f"{stem}_a.py": f"\ufefffrom {stem} import total\r\n\r\nprint('🎉', total([1]), total([2]))\r\n",
        f"{stem}_b.py": f"from {stem} import total\n\nprint(total([3]))\n",
    }


class Editor:
    def __init__(self, text, name="a.py", others=None):
        """The index has the files as they were at the start."""
        self.history, self.buffers, self.cursor = EditHistory(), {}, Point(0, 0)
        self.offers, texts = Offers(self.history, None), {name: text} | (others or {})
        for own, content in texts.items():
            document = Document((ROOT / own).as_uri(), ROOT / own, content, "", Dialect())
            document.on_change, self.buffers[key_of(document)] = self._changed, document
        family = identify(Path(name).name).family
        digests = [digest(own, content, identify(Path(own).name)) for own, content in texts.items()]
        self.corpus = Corpus.of([each for each in digests if each.source.family == family]) if text else EMPTY
        self.open(name)

    def _changed(self, document, change):
        self.history.note(key_of(document), document.lines, change)
        self.offers.changed(document)

    def open(self, name):
        self.name, self.document = name, self.buffers[str(ROOT / name)]

    def texts(self):
        return {each.path.relative_to(ROOT).as_posix(): each.text for each in self.buffers.values()}

    def point(self, offset):
        before = self.document.text[:offset]
        return Point(before.count("\n"), len(before.rpartition("\n")[2]))

    def at_once(self, start, stop, text):
        self.cursor = self.document.replace(self.point(start), self.point(stop), text)

    def key_by_key(self, start, stop, text):
        if "\n" in self.document.text[start:stop]:
            return self.at_once(start, stop, text)
        for at in range(stop, start, -1):
            self.at_once(at - 1, at, "")
        for at, character in enumerate(text, start):
            self.at_once(at, at, character)
        return None

    def as_the_whole_text(self, start, stop, text):
        self.document.set_text(self.document.text[:start] + text + self.document.text[stop:])
        self.cursor = self.point(start + len(text))

    def change(self, old, new, manner=at_once):
        at, (head, tail) = self.document.text.index(old), shared_ends(old, new)
        manner(self, at + head, at + len(old) - tail, new[head : len(new) - tail])

    def search(self):
        current = File(key_of(self.document), self.name, identify(Path(self.name).name), list(self.document.lines))
        return Search(self.history.past, Files(current, ROOT, self.corpus, self.buffers))

    def next_edit(self):
        self.offers.moved_on()
        if proposal := self.search().best(self.cursor):
            self.offers.offer(proposal, 0, counted=False)
        return proposal

    def proposed(self):
        """Its file's text after the next edit, or None."""
        proposal = self.next_edit()
        return proposal and applied(proposal.edits, proposal.file.lines)

    def take(self, proposal):
        self.open(proposal.file.name)
        for edit in reversed(proposal.edits):
            self.cursor = self.document.replace(*edit)

    def take_all(self):
        for _ in range(100):
            if not (proposal := self.next_edit()):
                return self.document.text
            self.take(proposal)
        raise AssertionError("The edits do not end.")
