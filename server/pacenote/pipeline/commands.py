"""The slash commands that run a step. They are apart from the steps so that listing them imports little."""

from pacenote.chat.slash import Command

COMMANDS = (
    Command("review", "", "step", "Review my changes"),
    Command("test", "", "step", "Write tests that catch mutants", flag="--mutation"),
)
