"""Ghost text. Start with `completer.py`, which follows one keystroke from top to bottom."""
