"""A model-independent estimate of a text's length in tokens."""

import re

TOKEN = re.compile(r"[ _.]?[A-Za-z][a-z]{0,7}|\n[ \t]*|[ \t]{2,}| ?[!-/:-@\[-`{-~]{1,2}|.")
MOST_CHARACTERS_A_TOKEN = 4


def count_tokens(text: str) -> int:
    return max(len(TOKEN.findall(text)), -(-len(text) // MOST_CHARACTERS_A_TOKEN))
