"""Chooses what a prompt holds and how large it is, so that little of it changes between keystrokes."""
