"""Lets a model edit around a secret: it sees a mask, and the mask in what it writes becomes the secret again."""

import re
from collections import defaultdict
from dataclasses import replace

from pacenote.errors import ActionError
from pacenote.workspace.changes import Change
from pacenote.workspace.secrets import ANY_MASK, MASK, Origin, secrets_in

LAST_WORD = re.compile(r"(\w*)\W*$")
KEY_REACH = 80
Label = tuple[str, str]  # the word before a mask, and the mask: together they name one secret in a file


def masked(lines: list[str], origin: Origin) -> list[str]:
    """Masks the lines. Different secrets under one key are numbered, or an edit could swap them."""
    text, pieces, position = "\n".join(lines), list[str](), 0
    numbers = defaultdict[str, dict[str, int]](dict)
    for start, end in secrets_in(text, origin):
        known = numbers[_key(text[position:start])]
        number = known.setdefault(text[start:end], len(known) + 1)
        pieces += [text[position:start], MASK if number == 1 else f"{MASK}_{number}"]
        position = end
    return ("".join(pieces) + text[position:]).split("\n") if lines else []


def unmasked(changes: list[Change], lines: list[str], seen: list[str]) -> list[Change]:
    """Turns changes to `seen` into changes to `lines`. A secret may stay or move, but is never copied or guessed."""
    real = [replace(change, old=lines[change.top : change.rows.stop]) for change in changes]
    if seen == lines and any(MASK in line for line in lines):  # here it is only a word
        return real
    taken = [_secrets(change.old, own.old) for change, own in zip(changes, real, strict=True)]
    unclaimed = defaultdict[Label, list[str]](list)
    for label, secret in (each for secrets in taken for each in secrets):
        unclaimed[label].append(secret)
    written = {label for change in changes for line in change.new for label in _labels(line)}

    def restored(line: str, renamed: list[Label]) -> str:
        def secret(_: re.Match[str]) -> str:
            label = next(labels)
            if label not in unclaimed and len(renamed) == 1:
                label = renamed[0]
            if not unclaimed.get(label):
                raise ActionError(
                    f"{MASK} stands for a secret, and is never written. Keep each mask once, after its own key.",
                    for_user="The edit would copy or garble a masked secret.",
                )
            return unclaimed[label].pop()

        labels = iter(_labels(line))
        return ANY_MASK.sub(secret, line)

    return [
        replace(change, new=[restored(line, [own for own, _ in secrets if own not in written]) for line in change.new])
        for change, secrets in zip(real, taken, strict=True)
    ]


def refuse_exposure(lines: list[str], written: list[str], origin: Origin) -> None:
    """Raises ActionError if an edit to a secret's key or place would leave it unmasked at the next read."""
    for number, (line, seen, meant) in enumerate(zip(lines, masked(lines, origin), written, strict=False), 1):
        hidden = sum(len(secret) for _, secret in _secrets([seen], [line]))
        if hidden < sum(len(secret) for _, secret in _secrets([meant], [line])):
            raise ActionError(
                f"The secret in line {number} would no longer be masked. Leave its key as it is.",
                for_user=f"The edit would expose the secret in line {number}.",
            )


def _key(before: str) -> str:
    found = LAST_WORD.search(before[-KEY_REACH:].rpartition("\n")[2])
    return found[1] if found else ""


def _labels(line: str) -> list[Label]:
    return list(zip(map(_key, ANY_MASK.split(line)), ANY_MASK.findall(line), strict=False))


def _secrets(seen: list[str], lines: list[str]) -> list[tuple[Label, str]]:
    """What each mask stands for, read off from the text around it."""
    found: list[tuple[Label, str]] = []
    for shown, line in zip(seen, lines, strict=True):
        head, *pieces = ANY_MASK.split(shown)
        position, secrets = len(head), []
        for number, piece in enumerate(pieces, 1):
            end = len(line) - len(piece) if number == len(pieces) else line.find(piece, position + 1)
            secrets.append(line[position:end])
            position = end + len(piece)
        found += zip(_labels(shown), secrets, strict=True)
    return found
