"""Works out from a run's records which of its changes stand, which message made each, and what has been undone."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pacenote.agent.events import NOT_KEPT, Answered, Changed, FileVersion, Noticed, Prompted, Record, Redone, Undone

NetChanges = dict[str, list[Changed]]  # by path; a path has several only if someone else changed it in between


class Entry(NamedTuple):
    number: int  # of its record
    message: int
    change: Changed


Entries = dict[str, list[Entry]]


@dataclass
class Tally:
    _standing: Entries = field(default_factory=dict)
    _undos: list[Entries] = field(default_factory=list)

    def standing(self, message: int = 0) -> NetChanges:
        """Those of one message, or with 0 of the whole run."""
        return _net(self._standing, message)

    def changed_after(self, message: int) -> set[str]:
        later = {entry.message for own in self._standing.values() for entry in own if entry.message > message}
        return {path for each in later for path in self.standing(each)}

    @property
    def undos(self) -> list[NetChanges]:
        """What each undo took back and can be redone, the latest first."""
        return list(filter(None, map(_net, reversed(self._undos))))

    @property
    def last_message(self) -> int:
        """The latest one with a change that stands, or 0."""
        messages = sorted({entry.message for own in self._standing.values() for entry in own}, reverse=True)
        return next(filter(self.standing, messages), 0)

    def _change(self, entry: Entry) -> None:
        self._standing.setdefault(entry.change.path, []).append(entry)
        for undo in self._undos:
            undo.pop(entry.change.path, None)

    def _undo(self, undone: Undone, previous: Record | None) -> None:
        if not (isinstance(previous, Undone) and previous.message == undone.message):
            self._undos.append({})
        own = self._standing.get(undone.path, [])
        self._undos[-1][undone.path] = [entry for entry in own if undone.message in (0, entry.message)]
        self._standing[undone.path] = [entry for entry in own if undone.message not in (0, entry.message)]

    def _redo(self, path: str) -> None:
        entries = next((undo.pop(path) for undo in reversed(self._undos) if path in undo), [])
        self._standing[path] = sorted([*self._standing.get(path, []), *entries])


def tally(records: list[Record]) -> Tally:
    found, prompts, message, previous = Tally(), 0, 0, None
    for number, record in enumerate(records):
        match record:
            case Prompted(text):
                prompts += bool(text)
            case Answered():  # a change before the first answer only corrects the record of the message before
                message = prompts
            case Changed():
                found._change(Entry(number, message, record))
            case Undone():
                found._undo(record, previous)
            case Redone(path):
                found._redo(path)
        previous = previous if isinstance(record, Noticed) else record
    return found


def message_starts(records: list[Record]) -> list[int]:
    """Where each of the user's messages is among the records."""
    return [number for number, record in enumerate(records) if isinstance(record, Prompted) and record.text]


def is_same(one: FileVersion | None, other: FileVersion | None) -> bool:
    """Whether two versions have the same content, whatever their permissions."""
    return (one and (one.kind, one.sha256)) == (other and (other.kind, other.sha256))


def _net(entries: Entries, message: int = 0) -> NetChanges:
    wanted = ((path, [each.change for each in own if message in (0, each.message)]) for path, own in entries.items())
    return dict(sorted((path, net) for path, own in wanted if (net := _joined(own))))


def _joined(changes: list[Changed]) -> list[Changed]:
    net: list[Changed] = []
    for change in changes:
        if net and is_same(net[-1].after, change.before):
            earlier = net.pop()
            change = replace(change, before=earlier.before, uncertain=earlier.uncertain or change.uncertain)
        if change.before != change.after or change.before == NOT_KEPT:
            net.append(change)
    return net
