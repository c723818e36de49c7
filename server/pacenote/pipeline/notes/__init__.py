"""Release notes from the log."""
