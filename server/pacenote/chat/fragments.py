"""Refuses an answer that is only a part of the selection, since the rest would be deleted.

A fragment and a deletion look alike. What tells them apart is where the missing lines were, whether anything has taken
over their job, and whether the user asked for something to go.
"""

import re
from collections import Counter
from dataclasses import dataclass

from pacenote.chat.fitting import edited
from pacenote.chat.selection import definitions
from pacenote.chat.surroundings import SelectionSnapshot
from pacenote.context.languages import Language
from pacenote.context.lexer import literals, opens_block, scan
from pacenote.context.lexicon import KEYWORDS
from pacenote.errors import ActionError
from pacenote.workspace.changes import Change
from pacenote.workspace.likeness import Alignment, aligned, rewrites

NAME = re.compile(r"[^\W\d]\w*")
ASSIGNED = re.compile(r"(?:[\w<>\[\]*&]+ +)*?[$*]?([^\W\d]\w*)(?: *: *[\w\[\]<>, |]+?)? *:?=(?!=)")
ASKS_FOR_LESS = re.compile(
    r"\b(?:remov|delet|drop|strip|eras|prun|trim|cut\b|rid of|take out|unused|dead\b|unreachable|redundant|duplicat"
    r"|dedup|shorte|summar|condens|merg|combin|inlin|stub|clean ?up|keep only|only keep|leave only"
    r"|entfern|lösch|supprim|enl[eè]v|retir|elimin|borr|quita|rimuov|verwijder|usuń|удал|убер|убра)|删|移除|去掉|削除|삭제|제거",
    re.IGNORECASE,
)
# Lines that do no job: closers, which any fragment may share with the selection's end, and a stub's body.
FILLER = re.compile(
    r"end|fi|done|</\w+>|@\w*doc|pass|(?:todo!|unimplemented!|TODO)\(.*|(?:raise|throw new) NotImplemented.*"
)
LISP_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
LONGEST_TARGET = 100  # characters before an assignment's sign
MOST_SHRINKAGE = 3  # old lines to one new line that has nothing in common with them
FEWEST_AT_AN_END = 3  # lines; fewer may go with a change of structure, as `finally: f.close()` does for `with`


@dataclass(frozen=True)
class CodeComparison:
    old: list[str]  # the lines of code, stripped and without comments
    new: list[str]
    alignment: Alignment
    dropped: list[Change]  # runs of old lines that nothing has replaced

    @property
    def only_deletes(self) -> bool:
        return set(self.new) <= set(self.old)

    @property
    def is_restructured(self) -> bool:
        return any(gap.old and gap not in self.dropped for gap in self.alignment.gaps)

    @property
    def drops_half(self) -> bool:
        return 2 * sum(len(gap.old) for gap in self.dropped) >= len(self.old)

    @property
    def dropped_at_the_ends(self) -> int:
        return sum(len(gap.old) for gap in self.dropped if gap.top == 0 or gap.rows.stop == len(self.old))


def refuse_fragment(written: list[str], snapshot: SelectionSnapshot, language: Language, user_words: str) -> None:
    old, new = _code(snapshot.selected, language), _code(written, language)
    comments = _comments(written, language) - _comments(snapshot.selected, language)
    commented_out = comments - set(map(_words, new))
    old = [line for line in old if _words(line) not in commented_out]
    if not old:
        return
    alignment = aligned(old, new)
    rewrite = CodeComparison(old, new, alignment, _dropped(old, new, alignment, language))
    adds_comments = bool(comments)
    gone = _names(old) - _names(new)
    names_what_goes = any(len(name) > 3 for name in gone & _names([user_words]))
    if ASKS_FOR_LESS.search(user_words) or (rewrite.only_deletes and names_what_goes and not adds_comments):
        # Such a word may be about something else, as in "add inline comments", so the answer must bear it out.
        adds = adds_comments or not rewrite.only_deletes
        is_fragment = adds and rewrite.dropped_at_the_ends and rewrite.drops_half and not names_what_goes
    elif rewrite.only_deletes:
        is_fragment = rewrite.dropped_at_the_ends and (adds_comments or rewrite.drops_half)
        is_fragment = is_fragment or (adds_comments and rewrite.drops_half) or _loses_a_value(rewrite, snapshot)
    else:
        is_fragment = (
            rewrite.drops_half
            or rewrite.dropped_at_the_ends >= (FEWEST_AT_AN_END if rewrite.is_restructured else 1)
            or _loses_a_value(rewrite, snapshot)
            or _loses_a_definition(rewrite, written, snapshot, language)
            or _is_only_a_lisp_docstring("\n".join(snapshot.selected), "\n".join(written))
        )
    if is_fragment or _unbalances(written, snapshot, language):
        raise ActionError(
            "The code is only a part of the selection, and the rest would be deleted. "
            "Ask for the whole selection, or say what should be removed."
        )


def _dropped(old: list[str], new: list[str], alignment: Alignment, language: Language) -> list[Change]:
    """The runs of old lines whose job no new line has taken over."""
    if any(_takes_in_its_block(*pair, language) for pair in alignment.pairs):
        return []
    kept, unpaired = set(new), {line for gap in alignment.gaps for line in gap.old}
    gained = _names([line for gap in alignment.gaps for line in gap.new]) - _names(list(set(old) - unpaired))
    gained = gained.union(*(_names([after]) - _names([before]) for before, after in alignment.pairs))
    changed = set(_words(" ".join(kept - set(old))).split())
    unused = _names([before for before, _ in alignment.pairs]) - _names(new)

    def is_taken_over(gap: Change) -> bool:
        if gap.new:
            return len(gap.old) < MOST_SHRINKAGE * len(gap.new) or rewrites(gap.old, gap.new)
        if kept.issuperset(gap.old):  # moved
            return True
        is_folded_in = 3 * sum(not gained.isdisjoint(_names([line])) for line in gap.old) >= len(gap.old)
        is_rewrapped = len(gap.old) == 1 and gap.old[0][-1] not in ");" and changed >= set(_words(gap.old[0]).split())
        is_inlined = not unused.isdisjoint(_assigned(gap.old))
        return language.kind == "code" and (is_folded_in or is_rewrapped or is_inlined)

    return [gap for gap in alignment.gaps if not is_taken_over(gap)]


def _takes_in_its_block(old: str, new: str, language: Language) -> bool:
    """Whether a block's opening line became a one-liner that holds its body, such as `fun f() = g()`."""
    return opens_block(old, language) and not opens_block(new, language) and bool(_names([new]) - _names([old]))


def _loses_a_value(rewrite: CodeComparison, snapshot: SelectionSnapshot) -> bool:
    """Whether a name is still used as before, while the line that first set it has gone."""
    gaps, known = rewrite.alignment.gaps, _names(snapshot.above)
    gone, fresh = {line for gap in gaps for line in gap.old}, [line for gap in gaps for line in gap.new]
    is_rebound = _names([line for line in fresh if not re.match(r"return\b", line)]).union(
        *(_names([after]) - _names([before]) for before, after in rewrite.alignment.pairs),
        _assigned(rewrite.new),
    )
    used = _names([re.sub(r"""\.\w+|"[^"]*"|'[^']*'""", "", line) for line in rewrite.new]) - is_rebound
    for line in rewrite.old:
        if line in gone and (_assigned([line]) & used) - known:
            return True
        known |= _names([line])
    return False


def _loses_a_definition(
    rewrite: CodeComparison, written: list[str], snapshot: SelectionSnapshot, language: Language
) -> bool:
    """Whether a definition has gone. One that was renamed, or used only here and inlined, does not count."""
    texts = snapshot.lines, edited(snapshot, written)
    before, after = ({each.name for each in definitions(text, language)} for text in texts)
    uses, new = Counter(NAME.findall("\n".join(rewrite.old))), _names(rewrite.new)
    lost = [name for name in before - after - _assigned(rewrite.new) if name in new or uses[name] == 1]
    return len(lost) > len(after - before)


def _is_only_a_lisp_docstring(old: str, new: str) -> bool:
    """Whether a definition gains a string and otherwise only loses code. In Lisp a docstring is a plain string."""
    if not old.lstrip().startswith("(def") or set(LISP_STRING.findall(new)) <= set(LISP_STRING.findall(old)):
        return False
    before, after = (Counter(re.findall(r"[^\s()\[\]]+", LISP_STRING.sub(" ", text))) for text in (old, new))
    return after < before


def _unbalances(written: list[str], snapshot: SelectionSnapshot, language: Language) -> bool:
    """Whether brackets no longer match. In a language with no grammar, nothing else shows a broken block."""
    if language.grammar or language.kind == "prose" or len(written) >= len(snapshot.selected):
        return False
    before, after = (scan("\n".join(lines), language) for lines in (snapshot.selected, written))
    return before.imbalance == 0 and after.imbalance > after.broken


def _assigned(lines: list[str]) -> set[str]:
    return {found[1] for line in lines if (found := ASSIGNED.match(line[:LONGEST_TARGET]))}


def _names(lines: list[str]) -> set[str]:
    return set(NAME.findall("\n".join(lines))) - KEYWORDS


def _comment_spans(text: str, language: Language) -> list[tuple[int, int]]:
    """The offsets of each comment and docstring."""
    docstrings = {found.end() for found in re.finditer(r"""(?m)^[ \t]*(?:[rR]|@\w*doc )?(?="{3}|'{3})""", text)}
    return [(start, end) for kind, start, end in literals(text, language) if kind == "comment" or start in docstrings]


def _comments(lines: list[str], language: Language) -> set[str]:
    text = "\n".join(lines)
    return {_words(line) for start, end in _comment_spans(text, language) for line in text[start:end].split("\n")}


def _words(line: str) -> str:
    return " ".join(re.findall(r"\w+", line))


def _code(lines: list[str], language: Language) -> list[str]:
    """The lines of code, stripped, without comments or filler."""
    text, parts, done = "\n".join(lines), [], 0
    for start, end in _comment_spans(text, language):
        parts.append(text[done:start] + "\n" * text.count("\n", start, end))
        done = end
    stripped = map(str.strip, "".join([*parts, text[done:]]).split("\n"))
    return [line for line in stripped if re.search(r"\w", line) and not FILLER.fullmatch(line)]
