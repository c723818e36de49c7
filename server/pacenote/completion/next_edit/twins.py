"""Plain rules for repeats that users count on, and that are too rare in real commits for the weights to learn."""

import re
from dataclasses import replace

from pacenote.completion.next_edit.edit import applied
from pacenote.completion.next_edit.evidence import size
from pacenote.completion.next_edit.examples import Rewrite
from pacenote.completion.next_edit.files import Files
from pacenote.completion.next_edit.repeats import Place
from pacenote.context.imports import Import, imports
from pacenote.context.modules import files_of, look_up

CHANCE = 0.4
SHORTEST_STRING = 10  # a shorter one is often the same by chance
CONSTANT = re.compile(r"(?:\w+ )*[A-Z][A-Z\d_]{3,}\b[^=(]*= *\S")


def why_expected(place: Place, files: Files) -> str:
    """Empty unless one of the rules holds."""
    form, likeness, situation, example = place.form, place.likeness, place.situation, place.lead.latest.example
    if not situation.is_latest:
        return ""
    # Above the user's first change, places were most often left on purpose. A new name needs them all.
    is_ahead = not situation.is_above or (form.renames and form.inserts_a_new_name)
    if likeness.fits and situation.is_in_this_file and is_ahead and not form.others_in_its_line:
        return "This is the next place like those."
    if not isinstance(example, Rewrite):
        return ""
    if _imports_the_same(place, "".join(example.line), files):
        return "This imports from the same place."
    if likeness.is_twin and CONSTANT.match(place.file.lines[place.edits[0].start.row].strip()):
        return "This is the same constant."
    is_the_same_text = likeness.same_literal >= size(SHORTEST_STRING) and not likeness.is_import
    return "This is the same string." * (is_the_same_text and situation.files_with_places <= size(4))


def breaks_an_import(place: Place, files: Files) -> bool:
    """It would take a name from a module that lacks it, while the old one has it."""
    row, source = place.edits[0].start.row, files.imports_of(place.file)
    if not place.likeness.is_import or place.form.is_whole_lines:
        return False
    line = place.file.lines[row]
    old, new = (_imports_in(text, place) for text in (line, applied(place.edits, [line], row)))

    def is_found(entry: Import) -> bool:
        return bool(look_up(files.corpus, replace(source, imports=[entry]), entry.alias))

    def is_checkable(entry: Import) -> bool:
        """A module that is missing may be about to be made, but a relative path means another one in another folder."""
        is_elsewhere = entry.module.startswith(".") and place.file.folder != files.current.folder
        return is_elsewhere or bool(files_of(files.corpus, source, entry.module))

    moved = [(was, now) for was, now in zip(old, new, strict=False) if was.module != now.module]
    return any(is_checkable(now) and is_found(was) and not is_found(now) for was, now in moved)


def _imports_the_same(place: Place, line: str, files: Files) -> bool:
    """The path is all that changed. Either nothing is left at the old one, or the new one has these very names."""
    file, row = place.file, place.edits[0].start.row
    known, old, new = (
        _imports_in(text, place) for text in (line, file.lines[row], applied(place.edits, [file.lines[row]], row))
    )
    if not (known and old and new) or known[0].module != old[0].module or old[0].module == new[0].module:
        return False
    source = files.imports_of(file)
    homes = files_of(files.corpus, source, new[0].module)
    if not homes or [entry.name for entry in old] != [entry.name for entry in new]:
        return False
    has_moved = {entry.name for entry in old} <= {entry.name for entry in known} - {""}
    left = files_of(files.corpus, source, old[0].module)
    is_still_there = any(symbol.name == entry.name for home in left for symbol in home.symbols for entry in old)
    return not left or (has_moved and not is_still_there)


def _imports_in(line: str, place: Place) -> list[Import]:
    """Also for one line of a longer statement."""
    line = line.strip()
    if place.file.family == "go" and line.endswith('"') and not line.startswith("import"):
        line = f"import {line}"
    return imports(re.sub(r"^\} from", "import {_} from", re.sub(r"import \($", "import _", line)), place.file.language)
