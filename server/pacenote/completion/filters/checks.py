"""Pure checks that cut what is likely to be wrong. They run after the filters, on automatic requests only."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from pacenote.completion.filters.context import NO_ERRORS, FilterContext
from pacenote.completion.probabilities import RatedText
from pacenote.completion.suggestion import Suggestion
from pacenote.context import lexer
from pacenote.context.receivers import ACCESS

CLOSER_OF = {opener: closer for closer, opener in lexer.PAIRS.items()}
ASSIGNMENT = re.compile(r"\s*(?:,[\w.,\s]*|:[^=\n]*)?=(?![=>])")
STOPPING_POINT = re.compile(r"""\w+|[)\]}"'`;]|\S$""", re.MULTILINE)
MOST_PARSES = 8


def unknown_member(suggestion: Suggestion, context: FilterContext, lacks: Callable[[str, str], bool]) -> Suggestion:
    """Cuts before a member that its receiver surely lacks."""
    text = suggestion.text
    for receiver, member, end in _accesses(context.line_before[-200:], text):
        earlier = text[: max(end - len(member), 0)]
        is_whole = suggestion.final or end < len(text)
        # The suggestion may itself define the member, or give the name another meaning.
        is_own = ASSIGNMENT.match(text, end) or re.search(rf"\b{member}\b", earlier)
        is_own = is_own or re.search(rf"(?<![\w.]){re.escape(receiver)}\b(?![?!]?\.)", text)
        if is_whole and not is_own and lacks(receiver, member) and context.scan(earlier).region == "code":
            return Suggestion(earlier)
    return suggestion


def doubt(suggestion: Suggestion, said: RatedText, least: float) -> Suggestion:
    """Stops the model after the word that makes its answer hopeless. That word stays, as the user may yet begin it."""
    text, confidence = suggestion.text, 1.0
    for token in said.tokens:
        confidence *= 1 if token.chance is None else token.chance
        if confidence < least:
            end = token.end
            while re.fullmatch(r"\w\w", said.text[end - 1 : end + 1]):
                end += 1
            is_known_to_end = end < len(said.text) or not re.match(r"\w", said.text[-1:])
            is_whole = suggestion.final and end >= len(text)
            return Suggestion(text[:end].rstrip(), truncated=True) if is_known_to_end and not is_whole else suggestion
    return suggestion


def faulty_line(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    """The syntax check for an answer that stops in mid-line, of which only the earlier lines can be judged."""
    lines = suggestion.text.rpartition("\n")[0]
    sound = _up_to_a_faulty_line(Suggestion(lines), context).text if context.language.grammar else lines
    return suggestion if sound == lines else replace(suggestion, text=sound, replaces=0)


def syntax_error(suggestion: Suggestion, context: FilterContext, *, was_cut: bool) -> Suggestion:
    """Moves the end to the last point that parses, or leaves nothing."""
    text = suggestion.text
    if not context.language.grammar:
        return suggestion
    if not suggestion.final:
        return _up_to_a_faulty_line(suggestion, context)
    if _is_harmless(text, suggestion.replaces, context) or (not was_cut and _cannot_be_judged(text, context)):
        return suggestion
    ends = sorted((found.end() for found in STOPPING_POINT.finditer(text)), reverse=True)
    line_ends, imbalance = [end for end in ends if text[end : end + 1] in ("\n", "")], context.scan("").imbalance
    balanced = (end for end in ends[: 10 * MOST_PARSES] if context.scan(text[:end]).imbalance <= imbalance)
    tried = sorted({*islice(balanced, MOST_PARSES - 2), *line_ends[:2]} - {len(text)}, key=ends.index)
    return Suggestion(text[: next((end for end in tried if _is_harmless(text[:end], 0, context)), 0)])


def _up_to_a_faulty_line(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    """Holds it back while the stream runs, so that it need not be taken off the screen at the end."""
    text = suggestion.text
    for line in re.finditer(r".*\S.*", text):
        so_far = text[: line.end()]
        if context.opens(context.line_before + so_far) and not _is_harmless(so_far, 0, context):
            break  # the block must be closed before it can parse
        if not _is_harmless(so_far, 0, context) and not _cannot_be_judged(so_far, context):
            is_unfinished = context.scan(so_far).imbalance != context.scan("").imbalance
            return suggestion if is_unfinished else Suggestion(text[: line.start()].rstrip(), final=False)
    return suggestion


def _cannot_be_judged(text: str, context: FilterContext) -> bool:
    """It starts a long comment or string. Or the file is broken already, so that counting errors tells little."""
    scan, before = context.scan(text + "\n"), context.errors("")
    return scan.region != "code" or (before != NO_ERRORS and context.errors(text)[0] <= before[0])


def _accesses(typed: str, text: str) -> Iterator[tuple[str, str, int]]:
    """Each member that ends within `text`, with its receiver and that end."""
    for chain in ACCESS.finditer(typed + text):
        outside_calls = re.sub(r"\([^()]*\)", lambda call: "#" * len(call[0]), chain[0])
        for step in re.finditer(r"[!?]?\.(\w+)", outside_calls):
            if (end := chain.start() + step.end() - len(typed)) > 0:
                yield chain[0][: step.start()], step[1], end


def _is_harmless(text: str, replaces: int, context: FilterContext) -> bool:
    """No worse than the file is now. A line may leave a bracket open at its end, for the lines that will follow."""
    before = context.errors("")
    if context.errors(text, replaces) <= before:
        return True
    still_open = [
        name for name, offset in context.scan(text).unclosed if offset >= len(context.before) - len(context.line_before)
    ]
    goes_on = context.opens(text) or "\n" in text.strip()
    closed = text + "\n" + "".join(CLOSER_OF[name] for name in reversed(still_open))
    return bool(goes_on and still_open and not context.line_after) and context.errors(closed)[0] <= before[0]
