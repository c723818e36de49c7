"""Offers the import for a name just written: `rule` finds the name, `sources` its module, `writing` its place."""

from pacenote.completion.next_edit.imports.rule import missing_imports as missing_imports
