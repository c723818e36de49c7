"""Installed dependencies and standard libraries. A file is read when a name leads to it, and never run."""
