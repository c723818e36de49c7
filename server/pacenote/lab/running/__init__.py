"""Carries the planned runs out, each in a process and a workspace of its own."""
