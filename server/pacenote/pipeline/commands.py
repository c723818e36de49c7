"""The slash commands that run a step. They stand apart from the steps, since each code action lists them."""

from pacenote.chat.slash import Command

COMMANDS = (
    Command("review", "", "step", "Review my changes"),
    Command("test", "", "step", "Write tests that catch mutants", flag="--mutation"),
)
